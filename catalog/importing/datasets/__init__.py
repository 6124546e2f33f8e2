"""Imports rating datasets in the MovieLens layouts: read and validate, match the films, store."""
