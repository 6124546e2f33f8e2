"""Import, undo and export of catalogue files, and the films that members request."""
