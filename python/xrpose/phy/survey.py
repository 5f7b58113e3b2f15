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
_RAISED = 2.5  # Times the lowest noise, from which a floor holds interference.
_CLEAR = 30  # The signal over the noise from which its band's edges show.
_PREFIX_CORRELATION = 0.09  # A prefix is 16% of a symbol.


def survey(
    readings: Sequence[Reading], history: Sequence[Reading], numerology: Numerology, resampled: bool
) -> dict[str, Any]:
    """Figures for JSON. What could not be measured is None.

    Args:
        history: readings of the whole stream, which show how low the noise can be.
        resampled: whether the samples were, so that clipping has left no flat tops.
    """
    bad = _bad_antennas(readings)
    live = _comparable(readings, bad)
    level, rough = _level(live)
    loudest = max((x.loudest for x in live), default=0.0)
    noise = _noise(live, _comparable(history, bad))
    least = max(NEGLIGIBLE * (level or loudest), _LEAST_POWER)
    steady = _mean(x.steady for x in live)
    during, between = _mean(x.during for x in live), _mean(x.between for x in live)
    correlation = _mean(x.correlation for x in live if x.loud_blocks or not level)
    # Loud stretches with this link's prefixes, beside bursts that were found, are missed bursts.
    missed = bool(level and correlation is not None and _has_prefixes(correlation, numerology))
    stranger = None if level else _unknown_signal(live, between, steady, numerology)
    clear = level > _CLEAR * _median(x.noise + x.wideband for x in live)
    if during is not None and clear and not any(x.whole for x in live):
        # The preamble repeats in frequency, so a burst far off the carrier may be found.
        stranger = _band(during, steady, numerology) | {"symbol_samples": numerology.subcarriers}
    return {
        "snapshots": len(readings),
        "level_dbfs": _decibels(level),
        "level_is_rough": rough,
        "loudest_dbfs": _decibels(loudest),
        "noise_dbfs": _decibels(noise),
        **_clipping(live, resampled),
        "tones": _tones(steady, level, least, numerology),
        "wideband": _lasting([_wideband(x, noise) for x in live], level, least),
        "narrowband": _lasting([x.narrowband for x in live], level, least),
        "bursty": _bursty(live, level) if level and not missed else None,
        "bad_antennas": bad,
        "missed_bursts": missed,
        "unknown_signal": stranger,
        "spectrum": {
            "bin_hz": numerology.sample_rate / spectra.BLOCK,
            "during_dbfs": _bins(during, loudest),
            "between_dbfs": _bins(between, loudest),
            "loud_dbfs": None if level else _bins(_mean(x.stretches for x in live), loudest),
        },
    }


def _comparable(readings: Sequence[Reading], bad: Sequence[dict[str, Any]]) -> list[Reading]:
    """Those with any signal, and if possible without the antennas that proved to be `bad`."""
    live = [x for x in readings if x.loudest > 0]
    numbers = {x["antenna"] for x in bad if x["fault"] != "nan"}
    return [x for x in live if numbers <= x.faults.keys()] or live


def _level(readings: Sequence[Reading]) -> tuple[float, bool]:
    """From the best kind of reading that there is, and whether that is rough."""
    kinds = [((not x.whole, x.rough), x.level) for x in readings if x.level]
    best = min((kind for kind, _ in kinds), default=(False, False))
    return _median(level for kind, level in kinds if kind == best), best[1]


def _noise(readings: Sequence[Reading], history: Sequence[Reading]) -> float:
    """The floor where no wideband interferer raises or hides it, or 0 if there is no such time."""
    now, ever = (
        [x.noise for x in each if x.wideband <= NEGLIGIBLE * (x.level or 0)]
        for each in (readings, [*readings, *history])
    )
    # Stretches of zeros, as where a recording was padded, say nothing of the noise.
    zero = max((x.loudest for x in readings), default=np.inf) * _SPECTRUM_RANGE
    limit = _RAISED * min((x for x in ever if x > zero), default=0.0)
    now, ever = ([x for x in each if zero < x <= limit] for each in (now, ever))
    return _median(now or ever)


def _has_prefixes(correlation: np.ndarray, numerology: Numerology) -> bool:
    """Whether it peaks after a symbol. A narrow signal correlates at the lags around too."""
    lag = numerology.subcarriers
    around = np.r_[correlation[lag - 12 : lag - 4], correlation[lag + 5 : lag + 13]]
    return bool(correlation[lag] > _PREFIX_CORRELATION + around.max())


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
    spectrum: np.ndarray | None, level: float, least: float, numerology: Numerology
) -> list[dict[str, Any]]:
    tones = [] if spectrum is None else spectra.find_tones(spectrum)
    least = max(least, tones[0][1] * 1e-4 if tones else 0)
    return [
        {"frequency_hz": round(cycles * numerology.sample_rate, -2), **_levels(power, level)}
        for cycles, power in tones
        if power > least
    ]


def _wideband(reading: Reading, noise: float) -> float:
    """What the antennas share, and a rise of the floor that no narrow signal's skirts explain."""
    raised = noise and reading.noise > _RAISED * noise + NEGLIGIBLE * reading.narrowband
    return reading.wideband + (reading.noise - noise if raised else 0.0)


def _lasting(powers: Sequence[float], level: float, least: float) -> dict[str, Any] | None:
    """Interference that fills whole snapshots, from its power in each."""
    if not (present := [x for x in powers if x > least]):
        return None
    return {**_levels(_median(present), level), "duty": len(present) / len(powers)}


def _bursty(readings: Sequence[Reading], level: float) -> dict[str, Any] | None:
    loud = [x for x in readings if x.loud > NEGLIGIBLE * level]
    count = sum(x.loud_blocks for x in loud)
    if count < 4 or (duty := count / sum(x.probed_blocks for x in readings)) < _LEAST_DUTY:
        return None
    return {**_levels(sum(x.loud * x.loud_blocks for x in loud) / count, level), "duty": duty}


def _unknown_signal(
    readings: Sequence[Reading],
    between: np.ndarray | None,
    steady: np.ndarray | None,
    numerology: Numerology,
) -> dict[str, Any] | None:
    """What is on the air, other than noise and tones, when no burst was found."""
    pulsed = _bursty(readings, 0.0)
    spectrum = _mean(x.excess for x in readings) if pulsed else between
    correlation = _mean(x.correlation for x in readings if x.loud_blocks or not pulsed)
    if spectrum is None or not spectrum.any():
        return None
    band = _band(spectrum, None if pulsed else steady, numerology)
    lag = None if correlation is None else spectra.symbol_lag(correlation)
    # A radio's own filters narrow its noise a little.
    narrow = band["width_hz"] < 0.6 * numerology.sample_rate and any(
        x.noise + x.wideband + x.narrowband > NEGLIGIBLE * x.loudest for x in readings
    )
    if not (pulsed or lag or narrow):
        return None
    return band | {"symbol_samples": lag, "duty": pulsed["duty"] if pulsed else 1.0}


def _band(
    spectrum: np.ndarray, steady: np.ndarray | None, numerology: Numerology
) -> dict[str, Any]:
    """Without the tones of the `steady` spectrum."""
    if steady is not None:
        spectrum = np.where(spectra.free_of_tones(steady[None]), spectrum, np.median(spectrum))
    centre, width = (x * numerology.sample_rate for x in spectra.occupied_band(spectrum))
    return {"centre_hz": round(centre, -3), "width_hz": round(width, -3), "duty": None}


def _bad_antennas(readings: Sequence[Reading]) -> list[dict[str, Any]]:
    """NaNs count wherever they occur. The other faults must last, unlike a pause or a fade."""
    # Bursts show most. In a snapshot of nothing but zeros, every antenna is silent.
    live = [x for x in readings if x.loudest > 0]
    judged = [x for x in live if x.level] or live or readings
    counts = Counter(fault for x in judged for fault in x.faults.items())
    faults = {antenna: fault for (antenna, fault), n in counts.items() if n > len(judged) / 2}
    faults |= {n: fault for x in readings for n, fault in x.faults.items() if fault == "nan"}
    return [{"antenna": antenna, "fault": fault} for antenna, fault in sorted(faults.items())]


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
