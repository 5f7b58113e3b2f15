"""Reproduces the figures and claims of the paper whose link this project implements."""
