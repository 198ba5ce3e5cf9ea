"""SentencePiece: its models, their encoder and decoder, and learning them."""

# What stands for a space in a piece.
SPACE_MARK = "▁"
