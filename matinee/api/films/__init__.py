"""Endpoints for films and people, and for editing the catalog."""
