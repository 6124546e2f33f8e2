"""Shared by the sources that look up existing films: which films are due, and their images."""
