"""Members, raters, follows, devices and invitations."""
