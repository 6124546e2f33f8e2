"""Combines scorers: the signals of the default blend, and ensembles that an admin specifies."""
