"""Code that `matinee.settings` imports or names. It must not import models."""
