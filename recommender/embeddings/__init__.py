"""Language-model embeddings of films and queries: the encoder, its files and the stored vectors."""
