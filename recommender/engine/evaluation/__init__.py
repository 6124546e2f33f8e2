"""Offline evaluation: comparing methods, and validating a model before it is published."""
