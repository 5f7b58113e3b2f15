"""Blocks of the coded link, from packets to samples and radios."""
