"""Filters, sort orders and facets for lists of films, shared by the pages and the API."""
