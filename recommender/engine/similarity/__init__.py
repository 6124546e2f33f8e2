"""The similarity between two films, from their metadata and their raters."""
