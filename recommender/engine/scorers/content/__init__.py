"""Scorers based on the attributes of films and the demographics of raters."""
