"""Blocks that give, decode, compare, show and store poses."""
