"""Sweeps and studies, on this machine or a cluster."""
