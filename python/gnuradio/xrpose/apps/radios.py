"""The radio or the file that the options of `tx` and `rx` name."""

from argparse import Namespace
from typing import Any

from gnuradio import xrpose

from xrpose import InputError


def file_name(options: Namespace) -> str | None:
    """None for a device."""
    name: str | None = options.raw if options.sigmf is None else options.sigmf
    return name


def device_name(options: Namespace) -> str:
    return "USRP"


def open_sink(options: Namespace) -> Any:
    datatype, rate = options.datatype or "cf32_le", options.rate
    if options.sigmf is not None:
        return xrpose.sigmf_sink(options.sigmf, 1, datatype, options.freq, rate=rate)
    if options.raw is not None:
        return xrpose.raw_sink(options.raw, rate, datatype)
    return xrpose.usrp_transmitter(
        options.usrp, options.freq, options.gain, options.port, rate=rate
    )


def open_source(options: Namespace) -> Any:
    realtime, rate = bool(options.view or options.vmc), options.rate
    if options.raw is not None:
        return xrpose.raw_source(options.raw, rate, options.datatype, realtime)
    if options.sigmf is not None:
        if rate or options.datatype:
            raise InputError("a SigMF recording states its own rate and datatype; leave them out")
        return xrpose.sigmf_source(options.sigmf, realtime=realtime)
    if options.datatype:
        raise InputError("--datatype is for raw files")
    settings = options.freq, options.gain, options.port, options.antennas or 1
    return xrpose.usrp_receiver(options.usrp, *settings, rate=rate)
