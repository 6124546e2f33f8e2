"""Lets a member add a film that the catalogue lacks."""
