"""Offline sync: batches of commands from a device, and the feed that updates a device."""
