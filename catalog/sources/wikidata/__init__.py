"""Films and their details from Wikidata."""
