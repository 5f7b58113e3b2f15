"""A monitor's readings, summed up in decibels and hertz. docs/diagnosis.md names the keys."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from xrpose.phy import clipping, spectra
from xrpose.phy.numerology import Numerology
from xrpose.phy.snapshot import NEGLIGIBLE, Reading

_LEAST_POWER = 1e-14  # Below a 24-bit converter's step.
_LEAST_DUTY = 0.005
_SPECTRUM_RANGE = 1e-9
_CLEAR = 30  # The signal over the noise from which its band's edges show.
_PREFIX_CORRELATION = 0.09  # A prefix is 16% of a symbol.


def survey(
    readings: Sequence[Reading], numerology: Numerology, resampled: bool = False
) -> dict[str, Any]:
    """Figures for JSON. What could not be measured is None.

    Args:
        resampled: whether the samples were, so that clipping has left no flat tops.
    """
    live = [x for x in readings if x.loudest > 0]
    level = _median(x.level for x in live if x.level)
    loudest = max((x.loudest for x in live), default=0.0)
    noise = _median(x.noise for x in live)
    during, between = _mean(x.during for x in live), _mean(x.between for x in live)
    correlation = _mean(x.correlation for x in live if x.loud_blocks or not level)
    # Loud stretches with this link's prefixes, beside bursts that were found, are missed bursts.
    missed = bool(
        level
        and correlation is not None
        and correlation[numerology.subcarriers] > _PREFIX_CORRELATION + np.median(correlation)
    )
    bursts = sum(x.bursts for x in live)
    stranger = None if level else _unknown_signal(live, between, numerology)
    if during is not None and level > _CLEAR * noise and not any(x.whole for x in live):
        # The preamble repeats in frequency, so a burst far off the carrier may be found.
        stranger = _band(during, numerology) | {"symbol_samples": numerology.subcarriers}
    return {
        "snapshots": len(readings),
        "level_dbfs": _decibels(level),
        "loudest_dbfs": _decibels(loudest),
        "noise_dbfs": _decibels(noise) if noise > loudest * _SPECTRUM_RANGE else None,
        **_clipping(live, resampled),
        "tones": _tones(during if between is None else between, level, loudest, numerology),
        "wideband": _wideband(live, level),
        "bursty": _bursty(live, level) if level and not missed else None,
        "bad_antennas": _bad_antennas(readings),
        "overlapping": sum(x.overlapping for x in live) / bursts if bursts else None,
        "missed_bursts": missed,
        "unknown_signal": stranger,
        "spectrum": {
            "bin_hz": numerology.sample_rate / spectra.BLOCK,
            "during_dbfs": _bins(during, loudest),
            "between_dbfs": _bins(between, loudest),
            "loud_dbfs": None if level else _bins(_mean(x.stretches for x in live), loudest),
        },
    }


def _clipping(readings: Sequence[Reading], resampled: bool) -> dict[str, Any]:
    chosen = [x for x in readings if x.bursts] or [x for x in readings if x.loud_blocks] or readings
    if not chosen:
        return {"clipped": None, "clipped_is_estimate": False}
    counted = float(np.mean([x.clipped for x in chosen]))
    sizes = [x.examined for x in chosen]
    squareness = float(np.average([x.squareness for x in chosen], weights=sizes))
    if not counted and (estimate := clipping.share_from_squareness(squareness, sum(sizes))):
        return {"clipped": estimate, "clipped_is_estimate": True}
    return {"clipped": None if resampled and not counted else counted, "clipped_is_estimate": False}


def _tones(
    spectrum: np.ndarray | None, level: float, loudest: float, numerology: Numerology
) -> list[dict[str, Any]]:
    tones = [] if spectrum is None else spectra.find_tones(spectrum)
    least = max(NEGLIGIBLE * (level or loudest), tones[0][1] * 1e-4 if tones else 0, _LEAST_POWER)
    return [
        {"frequency_hz": round(cycles * numerology.sample_rate, -2), **_levels(power, level)}
        for cycles, power in tones
        if power > least
    ]


def _wideband(readings: Sequence[Reading], level: float) -> dict[str, Any] | None:
    powers = [x.wideband for x in readings if x.wideband > max(NEGLIGIBLE * level, _LEAST_POWER)]
    if not powers:
        return None
    return {**_levels(_median(powers), level), "duty": len(powers) / len(readings)}


def _bursty(readings: Sequence[Reading], level: float) -> dict[str, Any] | None:
    loud = [x for x in readings if x.loud > NEGLIGIBLE * level]
    count = sum(x.loud_blocks for x in loud)
    if count < 4 or (duty := count / sum(x.probed_blocks for x in readings)) < _LEAST_DUTY:
        return None
    return {**_levels(sum(x.loud * x.loud_blocks for x in loud) / count, level), "duty": duty}


def _unknown_signal(
    readings: Sequence[Reading], between: np.ndarray | None, numerology: Numerology
) -> dict[str, Any] | None:
    """What is on the air, other than noise and tones, when no burst was found."""
    pulsed = _bursty(readings, 0.0)
    spectrum = _mean(x.excess for x in readings) if pulsed else between
    correlation = _mean(x.correlation for x in readings if x.loud_blocks or not pulsed)
    if spectrum is None or not spectrum.any():
        return None
    band = _band(spectrum, numerology)
    lag = None if correlation is None else spectra.symbol_lag(correlation)
    # A radio's own filters narrow its noise a little.
    if not (pulsed or lag or band["width_hz"] < 0.6 * numerology.sample_rate):
        return None
    return band | {"symbol_samples": lag, "duty": pulsed["duty"] if pulsed else 1.0}


def _band(spectrum: np.ndarray, numerology: Numerology) -> dict[str, Any]:
    spectrum = np.where(spectra.free_of_tones(spectrum), spectrum, np.median(spectrum))
    centre, width = (x * numerology.sample_rate for x in spectra.occupied_band(spectrum))
    return {"centre_hz": round(centre, -3), "width_hz": round(width, -3), "duty": None}


def _bad_antennas(readings: Sequence[Reading]) -> list[dict[str, Any]]:
    """NaNs count wherever they occur. Silence or noise must last, unlike a pause or a fade."""
    counts = Counter(fault for x in readings for fault in x.faults.items())
    heard = sum(x.loudest > 0 for x in readings)
    # In a snapshot of nothing but zeros, every antenna is silent.
    lasting = Counter(f for x in readings if x.loudest > 0 or not heard for f in x.faults.items())
    return [
        {"antenna": antenna, "fault": fault}
        for antenna, fault in sorted(counts)
        if fault == "nan" or lasting[antenna, fault] > 0.5 * (heard or len(readings))
    ]


def _levels(power: float, level: float) -> dict[str, float | None]:
    relative = round(10 * math.log10(power / level), 1) if level else None
    return {"level_dbfs": _decibels(power), "above_bursts_db": relative}


def _bins(spectrum: np.ndarray | None, loudest: float) -> list[float] | None:
    if spectrum is None or spectrum.max() <= (least := loudest * _SPECTRUM_RANGE):
        return None
    return list((10 * np.log10(spectrum.clip(least) / spectra.BLOCK)).round(1).tolist())


def _decibels(power: float) -> float | None:
    return round(10 * math.log10(power), 1) if power > _LEAST_POWER else None


def _median(values: Iterable[float]) -> float:
    return float(np.median(list(values) or [0.0]))


def _mean(arrays: Iterable[np.ndarray | None]) -> np.ndarray | None:
    known = [x for x in arrays if x is not None]
    return np.mean(known, axis=0) if known else None
