"""Matrix factorization and linear autoencoder scorers."""
