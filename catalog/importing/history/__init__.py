"""The import of a member's ratings, viewings, reviews and lists from other services."""
