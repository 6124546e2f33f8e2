"""API endpoints for authentication, the account and friends."""
