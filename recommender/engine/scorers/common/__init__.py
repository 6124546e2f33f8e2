"""Base classes and numerical routines that several scorer families use."""
