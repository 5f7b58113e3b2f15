"""What each `xrpose-train` command does with its options: one module each, with a `main`."""
