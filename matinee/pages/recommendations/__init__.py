"""Pages for the home rows, onboarding, taste and Tonight."""
