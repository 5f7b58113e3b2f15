"""What else was on the simulated air, in words."""

from collections.abc import Sequence

from xrpose.channel.collisions import Collision


def in_sentences(interferers: Sequence[str], collision: Collision) -> list[str]:
    sentences = []
    if interferers:
        sentences.append(f"Interference, in dB above the signal: {'; '.join(interferers)}.")
    if collision.users > 1:
        overlap = "a random share" if collision.overlap is None else f"{collision.overlap:.0%}"
        sentences.append(
            f"{collision.users} users collide: their bursts overlap by {overlap}, and their levels "
            f"span {collision.power_spread:g} dB."
        )
    return sentences
