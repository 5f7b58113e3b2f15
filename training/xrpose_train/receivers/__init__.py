"""Neural receivers and the simulated slots that they learn from."""
