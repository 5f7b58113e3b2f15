"""The physical layer: from bits to samples, and back."""
