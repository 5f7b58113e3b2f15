"""The `xrpose` command line."""
