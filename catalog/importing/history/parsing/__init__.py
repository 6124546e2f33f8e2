"""The building blocks of the history formats: tables, JSON records, dates and entries."""
