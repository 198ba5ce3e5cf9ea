"""SentencePiece: its models, their encoder and decoder, and learning them."""

# The character that stands for a space in a piece.
SPACE_MARK = "▁"
