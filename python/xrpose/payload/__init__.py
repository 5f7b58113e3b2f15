"""What the link carries: IMU frames as bits, and their timeline at the receiver."""
