"""The gunicorn worker, which keeps slow clients away from the threads that run Django."""
