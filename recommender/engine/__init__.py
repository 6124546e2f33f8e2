"""Recommendation algorithms on NumPy arrays, independent of Django, the database and the network.

Imports run `evaluation -> ranking -> model -> ensemble -> methods -> scorers -> data`.
"""
