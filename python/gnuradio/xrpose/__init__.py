"""GNU Radio blocks that carry body motion over an OFDM link."""

import importlib
from typing import Any

# Loaded on first use: Qt and UHD are optional, and `xrpose --help` should not wait for GNU Radio.
_MODULES = {
    "xrpose": ("InputError", "ResourceGrid"),
    ".source": ("motion_source",),
    ".coding": ("imu_quantizer", "imu_dequantizer", "ofdm_mapper"),
    ".channel": ("ray_traced_channel", "multipath_channel"),
    ".receivers": ("neural_receiver", "ls_receiver", "perfect_csi_receiver", "equalizer"),
    ".poses": ("pose_decoder", "pose_sink"),
    ".meters": ("bit_error_meter", "imu_error_meter", "pose_error_meter"),
    ".hierarchical": ("pose_transmitter", "pose_receiver"),
    ".packets": ("packet_encoder", "packet_decoder"),
    ".error_correction": ("fec_encoder", "fec_decoder"),
    ".bursts": ("burst_modulator", "burst_sync"),
    ".radio": ("radio_transmitter", "radio_receiver"),
    ".pattern": ("pattern_source", "pattern_meter"),
    ".recordings": ("sigmf_source", "sigmf_sink"),
    ".usrp": ("usrp_transmitter", "usrp_receiver"),
    ".sweeps": ("ppbp_source", "ppbp_simulator", "ppbp_meter"),
    ".gestures": ("sweep_windows", "sweep_difference", "gesture_classifier", "gesture_recognizer"),
    ".emg": ("emg_source", "emg_filter", "grasp_classifier"),
    ".fusion": ("avatar_fusion",),
    ".avatars": ("vmc_sink", "web_view"),
    ".view": ("body_view",),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
