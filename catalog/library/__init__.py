"""Members' libraries: ratings, viewings, shelves, reviews and lists.

Every write is a command from `commands`, applied to a `store.LibraryTransaction` under one of the
conflict policies in `policies`.
"""
