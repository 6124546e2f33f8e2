"""Pages for browsing films and people."""
