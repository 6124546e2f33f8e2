"""Scorers that predict the next films from the order of a history."""
