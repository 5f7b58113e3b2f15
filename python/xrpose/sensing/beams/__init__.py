"""Power per beam pair (PPBP) at 60 GHz: simulated, measured, and read as gestures."""
