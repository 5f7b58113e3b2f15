"""The streams between blocks. One item is one IMU frame, packet, slot, pose or sample."""

import numpy as np

from xrpose.air.packet import PACKET_BITS
from xrpose.body.skeleton import POSE_SIZE
from xrpose.imu.frame import FRAME_SIZE
from xrpose.link.grid import SUBCARRIERS, SYMBOLS, ResourceGrid

Port = tuple[type, int]
"""The element type and vector length of a stream."""

IMU: Port = (np.float32, FRAME_SIZE)
POSE: Port = (np.float32, POSE_SIZE)
SAMPLES: Port = (np.complex64, 1)
PACKET: Port = (np.uint8, PACKET_BITS)
NUMBER: Port = (np.float32, 1)


def bits(grid: ResourceGrid) -> Port:
    return np.uint8, grid.num_bits


def llr(grid: ResourceGrid) -> Port:
    return np.float32, grid.num_bits


def slot(antennas: int = 1) -> Port:
    return np.complex64, antennas * SYMBOLS * SUBCARRIERS


def item_size(port: Port) -> int:
    return np.dtype(port[0]).itemsize * port[1]
