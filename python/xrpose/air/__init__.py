"""The robust profile: packets, the sampled waveform, its channel, and finding it again."""
