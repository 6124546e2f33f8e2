"""Starting a site: checks, schema upgrades, cluster membership and process supervision."""
