"""The table reader that histories, catalogue files and datasets share.

`delimited` is the only CSV parser. `reader` loads an upload through it and keeps the invalid rows.
`column_reader` streams a dataset file through it and stops at the first invalid row.
"""
