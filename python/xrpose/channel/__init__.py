"""What lies between transmitters and a receiver: paths, oscillators and noise."""

# The ways to scale a bank's channels, each in the words that results give it.
SCALINGS = {
    "slot": "each slot at unit power, which removes fading and path loss",
    "paths": "each channel at unit summed path power, which keeps multipath fading",
    "bank": "one factor for the whole bank, which keeps fading and path loss",
}
DEFAULT_SCALING = {"paper": "slot", "robust": "paths"}
