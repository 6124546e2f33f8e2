"""Neural network scorers. Training needs PyTorch; scoring needs only NumPy."""
