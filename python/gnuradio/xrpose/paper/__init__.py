"""Blocks of the paper's link, which works on the resource grid."""
