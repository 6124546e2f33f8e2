"""Nearest-neighbor and clustering scorers."""
