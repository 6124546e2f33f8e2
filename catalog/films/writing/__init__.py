"""The write path for films: which source may set which field, and how sources are withdrawn."""
