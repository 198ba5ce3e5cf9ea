"""SentencePiece, through its own library."""
