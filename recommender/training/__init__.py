"""Scheduling, training, storing and loading of model versions."""
