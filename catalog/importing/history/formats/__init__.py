"""One module for each history format.

Each has `SOURCE_NAME` and `read_entries`, and all but `spreadsheet`, the fallback, have
`matches_format`. Register a new one in `upload_reader`.
"""
