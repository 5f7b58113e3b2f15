"""Classifiers of body gestures in beam sweeps, and the sensing paper's study of them."""
