"""Rules that both the Django apps and the engine apply. This package imports neither."""
