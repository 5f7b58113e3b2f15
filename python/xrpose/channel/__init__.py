"""What lies between transmitters and a receiver: paths, oscillators and noise."""
