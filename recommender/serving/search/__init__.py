"""Search by free text: a title, a person, a plot, a mood, constraints or a comparison."""
