"""Body motion over an OFDM link: the signal processing, free of GNU Radio."""

from xrpose.errors import InputError
from xrpose.link.bank import ChannelBank
from xrpose.link.channel import Channel
from xrpose.link.grid import ResourceGrid
from xrpose.link.receiver import Receiver

__version__ = "0.2.0"
__all__ = ["Channel", "ChannelBank", "InputError", "Receiver", "ResourceGrid"]
