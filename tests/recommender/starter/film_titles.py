"""Titles of films in the starter dataset, by taste."""

HORROR = ["The Shining", "Halloween", "The Exorcist", "The Ring", "Scream"]
ANIMATION = ["Toy Story", "Finding Nemo", "Shrek", "Spirited Away", "Aladdin"]
CLASSICS = ["Casablanca", "Citizen Kane", "Vertigo", "Sunset Blvd.", "All About Eve"]
ROMANCE = ["Notting Hill", "Pretty Woman", "Sleepless in Seattle", "Love Actually", "Ghost"]
MIXED = ["The Matrix", "Fargo", "Gladiator", "Memento", "Die Hard", "Groundhog Day"]

SHILLED_TITLE = "Carnosaur"
STUFFED_TITLE = "Stuffed"  # created by the `model` fixture
