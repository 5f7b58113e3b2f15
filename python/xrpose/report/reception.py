"""A survey of the received signal in words: short for the status line, and as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

FAULTS = {"nan": "has NaNs", "silent": "is silent", "weak": "is weak", "noisy": "is noisy"}
_KINDS = "wideband", "narrowband", "bursty"
_MOST_IN_STATUS = 2


def status_parts(signal: Mapping[str, Any]) -> list[str]:
    """The levels and offsets, and whatever is wrong."""
    parts = []
    if signal["level_dbfs"] is not None:
        parts.append(f"level {_level(signal)}")
    elif signal["loudest_dbfs"] is not None:
        parts.append(f"loudest {_dbfs(signal['loudest_dbfs'])}")
    if signal["noise_dbfs"] is not None:
        parts.append(f"noise {_dbfs(signal['noise_dbfs'])}")
    if signal["clipped"]:
        parts.append(clipped_words(signal))
    if users := signal["users"]:
        parts.append(f"offset {_offset_range(users)}")
    if any(user["mirrored"] for user in users):
        parts.append("I and Q swapped")
    if len(tones := signal["tones"]) > _MOST_IN_STATUS:
        parts.append(f"{tone_words(tones[0])} and {len(tones) - 1} more")
    else:
        parts += map(tone_words, tones)
    parts += [words for _, words in interferers(signal)]
    return parts + _antenna_words(signal)


def table_rows(signal: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Every figure, as (label, value with its unit)."""
    if signal["level_dbfs"] is not None:
        rows = [("level of the bursts", _level(signal))]
    else:
        rows = [("loudest stretch", _dbfs(signal["loudest_dbfs"]))]
    masked = signal["noise_dbfs"] is None and signal["wideband"]
    rows.append(
        ("noise floor", "hidden by interference" if masked else _dbfs(signal["noise_dbfs"]))
    )
    if signal["clipped"] is None:
        hidden = signal["loudest_dbfs"] is not None
        rows.append(("clipping", "none seen, but resampling hides some" if hidden else "unknown"))
    else:
        rows.append(("clipping", clipped_words(signal) if signal["clipped"] else "none"))
    found = [*map(tone_words, signal["tones"])]
    found += [words for _, words in interferers(signal)]
    rows += [("interference", words) for words in found or ["none seen"]]
    rows += [("fault", words) for words in _antenna_words(signal)]
    for user in signal["users"]:
        swapped = ", I and Q swapped" if user["mirrored"] else ""
        rows.append((f"offset of user {user['user']}", _offset_range([user]) + swapped))
    return rows


def clipped_words(signal: Mapping[str, Any]) -> str:
    share = _percent(signal["clipped"])
    return f"{share} or more clipped" if signal["clipped_is_estimate"] else f"{share} clipped"


def tone_words(tone: Mapping[str, Any]) -> str:
    return f"tone at {tone['frequency_hz'] / 1e3:+.0f} kHz {_strength(tone)}"


def interferers(signal: Mapping[str, Any]) -> list[tuple[Mapping[str, Any], str]]:
    """Each but the tones, with its words."""
    return [(signal[x], _interferer_words(x, signal[x])) for x in _KINDS if signal[x]]


def _interferer_words(kind: str, source: Mapping[str, Any]) -> str:
    duty = f" for {_percent(source['duty'])} of the time" if source["duty"] < 1 else ""
    return f"{kind} interference {_strength(source)}{duty}"


def _level(signal: Mapping[str, Any]) -> str:
    return ("about " if signal["level_is_rough"] else "") + _dbfs(signal["level_dbfs"])


def _strength(source: Mapping[str, Any]) -> str:
    if (relative := source["above_bursts_db"]) is None:
        return f"of {_dbfs(source['level_dbfs'])}"
    return f"{abs(relative):.0f} dB {'under' if relative < 0 else 'over'} the bursts"


def _antenna_words(signal: Mapping[str, Any]) -> list[str]:
    words = []
    for fault, phrase in FAULTS.items():
        numbers = [str(x["antenna"]) for x in signal["bad_antennas"] if x["fault"] == fault]
        if len(numbers) == signal["antennas"]:
            words.append(f"the input {phrase}")
        elif numbers:
            words.append(f"antenna {'/'.join(numbers)} {phrase}")
    return words


def _offset_range(users: Sequence[Mapping[str, Any]]) -> str:
    def ends(key: str, scale: float) -> str:
        values = sorted(round(user[key] * scale, 1) + 0.0 for user in users)
        return " to ".join(dict.fromkeys(f"{x:+.1f}" for x in (values[0], values[-1])))

    ppm = "" if users[0]["offset_ppm"] is None else f" ({ends('offset_ppm', 1)} ppm)"
    return f"{ends('offset_hz', 1e-3)} kHz{ppm}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _dbfs(level: float | None) -> str:
    return "too low to measure" if level is None else f"{round(level)} dBFS"
