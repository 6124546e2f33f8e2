"""Imports of member histories, catalogue files and rating datasets."""
