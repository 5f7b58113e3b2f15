"""The radio or the file that the options of `tx` and `rx` name."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from gnuradio import xrpose

from gnuradio.xrpose.apps.options import refuse
from xrpose.formats.results import in_the_way


def file_name(options: Namespace) -> str | None:
    """None for a device."""
    name: str | None = options.raw if options.sigmf is None else options.sigmf
    return name


def device_name(options: Namespace) -> str:
    return "USRP" if options.soapy is None else "Soapy device"


def device_arguments(options: Namespace) -> str:
    return str(options.usrp if options.soapy is None else options.soapy)


def open_sink(options: Namespace) -> Any:
    datatype = options.datatype or "cf32_le"
    if options.raw is not None:
        if Path(options.raw).resolve() in [Path(name).resolve() for name in options.input]:
            raise in_the_way(options.raw, is_input=True)
        return xrpose.raw_sink(options.raw, options.rate, datatype, lo_offset=options.lo_offset)
    if options.sigmf is not None:
        refuse(options, "--sigmf", "lo_offset")
        return xrpose.sigmf_sink(options.sigmf, 1, datatype, options.freq, rate=options.rate)
    if options.soapy is not None:
        return _open_device(xrpose.soapy_transmitter, options)
    return _open_device(xrpose.usrp_transmitter, options, timed=options.timed)


def open_source(options: Namespace) -> Any:
    realtime = bool(options.view or options.vmc)
    if options.raw is not None:
        return xrpose.raw_source(
            options.raw, options.rate, options.datatype, realtime, lo_offset=options.lo_offset
        )
    if options.sigmf is not None:
        refuse(
            options, "a SigMF recording, which describes itself", "rate", "datatype", "lo_offset"
        )
        return xrpose.sigmf_source(options.sigmf, realtime=realtime)
    block = xrpose.usrp_receiver if options.soapy is None else xrpose.soapy_receiver
    return _open_device(block, options, channels=options.antennas or 1)


def _open_device(block: Any, options: Namespace, **more: object) -> Any:
    refuse(options, "a radio", "datatype")
    settings = device_arguments(options), options.freq, options.gain, options.port
    return block(*settings, rate=options.rate, lo_offset=options.lo_offset, **more)
