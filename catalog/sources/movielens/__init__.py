"""GroupLens's MovieLens datasets: downloads by name, and a sample of ml-32m as a source."""
