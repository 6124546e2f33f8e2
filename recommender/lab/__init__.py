"""The lab: comparing methods on the site's own data, and previewing one before choosing it."""
