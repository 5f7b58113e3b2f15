"""Writes poses as an .npz file in the layout of AMASS."""

import zipfile

import numpy as np

from xrpose.body import skeleton
from xrpose.body.track import Track
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath, replacing


def write_amass(
    track: Track, path: StrPath, lost: np.ndarray | None = None, times: np.ndarray | None = None
) -> None:
    """`poses` [frames, 72], `trans` [frames, 3] and `mocap_framerate`, Z up; `lost` and `time`."""

    # Written by hand only because np.savez wants each array whole in memory.
    def stream(name: str, columns: range) -> None:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(track), len(columns))}
            np.lib.format.write_array_header_1_0(member, header)
            for poses in track.chunks():
                z_up = skeleton.turned(poses, skeleton.Z_UP_TO_Y_UP.T)
                member.write(z_up[:, columns].astype("<f4").tobytes())

    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        stream("poses", range(72))
        stream("trans", range(72, 75))
        for name, values in (
            ("mocap_framerate", np.array(float(FRAME_RATE))),
            ("lost", np.zeros(len(track), bool) if lost is None else lost),
            ("time", np.arange(len(track)) / FRAME_RATE if times is None else times),
        ):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values)
