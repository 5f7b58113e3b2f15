"""What all blocks share: their bases, ports, tags and errors."""
