"""Where poses go: result files, a live 3D page, and avatar software."""
