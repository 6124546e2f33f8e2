"""Summaries and posters from the English Wikipedia article that Wikidata names for each film."""
