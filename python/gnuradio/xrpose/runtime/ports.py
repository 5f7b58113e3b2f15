"""The streams between blocks. One item is one IMU frame, packet, slot, pose, sweep or sample."""

import numpy as np

from xrpose.body.hands import GRASPS, HANDS_SIZE
from xrpose.body.skeleton import POSE_SIZE
from xrpose.imu.frame import FRAME_SIZE
from xrpose.phy.framing import PACKET_BITS
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import Numerology
from xrpose.sensing.avatar import State
from xrpose.sensing.beams.gestures import GESTURES
from xrpose.sensing.beams.sweeps import PAIRS

Port = tuple[type, int]
"""The element type and vector length of a stream."""

IMU: Port = (np.float32, FRAME_SIZE)
POSE: Port = (np.float32, POSE_SIZE)
SAMPLES: Port = (np.complex64, 1)
PACKET: Port = (np.uint8, PACKET_BITS)
NUMBER: Port = (np.float32, 1)
SWEEP: Port = (np.float32, PAIRS)
GESTURE: Port = (np.float32, len(GESTURES))
GRASP: Port = (np.float32, len(GRASPS))
HANDS: Port = (np.float32, HANDS_SIZE)
STATE: Port = (np.float32, len(State._fields))


def bits(grid: ResourceGrid) -> Port:
    return np.uint8, grid.num_bits


def llr(grid: ResourceGrid) -> Port:
    return np.float32, grid.num_bits


def slot(numerology: Numerology, antennas: int = 1) -> Port:
    return np.complex64, antennas * numerology.elements


def window(sweeps: int) -> Port:
    return np.float32, sweeps * PAIRS


def emg(channels: int) -> Port:
    return np.float32, channels


def item_size(port: Port) -> int:
    return np.dtype(port[0]).itemsize * port[1]
