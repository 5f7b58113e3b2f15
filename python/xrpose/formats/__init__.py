"""The files that the project reads and writes."""
