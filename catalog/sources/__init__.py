"""External sources of film data and viewings, and the one HTTP client that calls them."""
