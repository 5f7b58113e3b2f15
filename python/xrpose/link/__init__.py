"""The OFDM link: grid, channel, receivers and error rates."""
