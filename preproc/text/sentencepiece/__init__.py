"""SentencePiece: its models, their encoder and decoder, and learning them."""
