"""Ranks films by a description: keywords, sentence embeddings and fame."""
