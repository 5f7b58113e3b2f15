"""Beam sweeps as a picture."""

import numpy as np
from matplotlib import colormaps

_ZOOM = 3


def beam_map(sweeps: np.ndarray) -> np.ndarray:
    """Sweeps [n, 50, 56] to RGB: the last one's powers, beside how much each pair varies."""
    sweeps = np.nan_to_num(sweeps, posinf=0, neginf=0)
    power, flicker = sweeps[-1] - sweeps[-1].min(), sweeps.std(axis=0)
    # Each is scaled by itself, since a recording's unit may be any.
    panels = (
        colormaps["viridis"](power / (power.max() + 1e-30), bytes=True),
        np.full((len(power), 2, 4), 255, np.uint8),
        colormaps["magma"](flicker / (8 * np.median(flicker) + 1e-30), bytes=True),
    )
    return np.hstack(panels)[..., :3].repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
