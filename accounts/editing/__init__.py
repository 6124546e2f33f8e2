"""Edit conflict detection for the admin: a three-way merge of each submitted form.

A page carries its *baseline*, the stored values at the time it was rendered. A submission changes
only the fields that differ from the baseline. If such a field has also changed in the database,
the page is rendered again with an error and a new baseline, so that saving again overwrites it.
"""
