"""API views for the home rows, onboarding, taste and Tonight."""
