"""Pose decoders, the motion that they learn from, and their scores."""
