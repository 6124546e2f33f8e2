"""Helpers shared by the page views."""
