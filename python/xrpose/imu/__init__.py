"""The 17 body-worn sensors: their frame, their simulation and their bits."""
