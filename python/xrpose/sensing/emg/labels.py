"""When two spellings are one label."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np


def label_key(label: str) -> str:
    """Equal for labels that differ only in letter case or Unicode composition, or as 2 and 2.0.

    This is Unicode's canonical caseless match.
    """
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", _tidy(label)).casefold())


def unified(labels: Sequence[str] | np.ndarray) -> np.ndarray:
    """The labels, each in the letter case that it first came in, and composed (NFC)."""
    spelling: dict[str, str] = {}
    same = {x: spelling.setdefault(label_key(x), _tidy(x)) for x in dict.fromkeys(labels)}
    return np.array([same[label] for label in labels], object)


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"^(-?\d+)[.,]0*$", r"\1", label.strip()))
