"""The live 3D page and its server."""
