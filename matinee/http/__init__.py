"""Access rules, object lookups and middleware shared by the pages and the API."""
