"""The catalogue's admin pages. Importing a module registers its models."""

from catalog.admin import curation, film_requests, films, imports, names

__all__ = ["curation", "film_requests", "films", "imports", "names"]
