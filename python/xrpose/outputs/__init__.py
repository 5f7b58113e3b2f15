"""Where poses go live: a 3D page, and avatar software."""
