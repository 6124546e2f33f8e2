"""The names of the jobs in `catalog.tasks`, so that a module can queue one without importing it.

`Job.task` stores them, so changing one requires a data migration.
"""

IMPORT_CATALOG = "catalog.import_catalog"
IMPORT_HISTORY = "catalog.import_history"
IMPORT_SMALL_HISTORY = "catalog.import_small_history"
MATCH_PENDING_ENTRIES = "catalog.match_pending_entries"
UPDATE_SOURCE = "catalog.update_source"
REMOVE_SOURCE = "catalog.remove_source"
