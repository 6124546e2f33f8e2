"""Receives the viewings and ratings that Jellyfin and Plex report."""
