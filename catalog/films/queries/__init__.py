"""Parse search text into filter constraints, reference films and remaining text."""
