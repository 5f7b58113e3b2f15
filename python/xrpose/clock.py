"""The rate of IMU frames and poses, which everything is brought to."""

FRAME_RATE = 60
