"""Posters, backdrops, trailers and watch providers from TMDB.

They are for display only: TMDB's terms forbid using its data in a model.
"""
