"""Pages for the account, its exports and friends."""
