"""GNU Radio blocks that carry body motion over an OFDM link."""

import importlib
from typing import Any

# Loaded on first use: Qt and radios are optional, and `xrpose --help` should not wait for them.
_MODULES = {
    "xrpose": ("InputError", "MODES", "Numerology", "ResourceGrid", "find_mode"),
    ".body.source": ("motion_source",),
    ".paper.mapping": ("imu_quantizer", "imu_dequantizer", "ofdm_mapper"),
    ".paper.channel": ("ray_traced_channel",),
    ".radio.channel": ("multipath_channel",),
    ".paper.receivers": ("neural_receiver", "ls_receiver", "perfect_csi_receiver", "equalizer"),
    ".body.poses": ("pose_decoder", "pose_sink"),
    ".body.meters": ("bit_error_meter", "imu_error_meter", "pose_error_meter"),
    ".paper.link": ("pose_transmitter", "pose_receiver"),
    ".radio.packets": ("packet_encoder", "packet_decoder"),
    ".radio.fec": ("fec_encoder", "fec_decoder"),
    ".radio.bursts": ("burst_modulator",),
    ".radio.sync": ("burst_sync",),
    ".radio.transmitter": ("radio_transmitter",),
    ".radio.receiver": ("radio_receiver",),
    ".radio.cell_station": ("cell_station",),
    ".radio.cell_headset": ("cell_headset",),
    ".radio.pattern": ("pattern_source", "pattern_meter"),
    ".radio.sigmf": ("sigmf_source", "sigmf_sink"),
    ".radio.raw": ("raw_source", "raw_sink"),
    ".radio.soapy": ("soapy_transmitter", "soapy_receiver"),
    ".radio.usrp": ("usrp_transmitter", "usrp_receiver"),
    ".sensing.sweeps": ("ppbp_source", "ppbp_simulator", "ppbp_meter"),
    ".sensing.gestures": (
        "sweep_windows",
        "sweep_difference",
        "gesture_classifier",
        "gesture_recognizer",
    ),
    ".sensing.emg": ("emg_source", "emg_filter", "grasp_classifier"),
    ".sensing.fusion": ("avatar_fusion",),
    ".body.avatars": ("vmc_sink", "web_view"),
    ".body.qt_view": ("body_view",),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
