"""Receivers from Sionna 0.x and 1.x, which ran on TensorFlow. Only this package needs it."""
