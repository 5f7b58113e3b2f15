"""Everything that can be sent: motion capture, sensor recordings and live suits."""
