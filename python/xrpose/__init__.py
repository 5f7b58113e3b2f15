"""Body motion over an OFDM link: the signal processing, free of GNU Radio."""

import importlib
from typing import TYPE_CHECKING, Any

from xrpose.errors import InputError

if TYPE_CHECKING:
    from xrpose.link.bank import ChannelBank
    from xrpose.link.channel import Channel
    from xrpose.link.grid import ResourceGrid
    from xrpose.link.receiver import Receiver

__version__ = "0.2.0"
__all__ = ["Channel", "ChannelBank", "InputError", "Receiver", "ResourceGrid"]

# Loaded on first use, so that a command can start, and be interrupted, before NumPy is in.
_MODULE_OF = {
    "Channel": "link.channel",
    "ChannelBank": "link.bank",
    "Receiver": "link.receiver",
    "ResourceGrid": "link.grid",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
