"""Blocks for beam sweeps and sEMG, and their fusion."""
