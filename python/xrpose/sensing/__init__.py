"""Sensing without a suit: beam sweeps for the body, sEMG for the hands, and their fusion."""
