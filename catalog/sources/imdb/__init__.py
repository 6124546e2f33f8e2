"""IMDb's daily files: https://developer.imdb.com/non-commercial-datasets/."""
