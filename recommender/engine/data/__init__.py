"""The inputs of training and scoring. Films and raters are array indexes, not database ids."""
