"""Turns a trained model and a query into scores, rows and explanations."""
