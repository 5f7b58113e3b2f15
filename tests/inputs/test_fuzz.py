"""Every file reader, on damaged copies of a good file: it reads them, or refuses in one line."""

import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrpose import ChannelBank, InputError
from xrpose.body.generated import generate
from xrpose.body.track import Track
from xrpose.formats.recordings import RecordingReader, RecordingWriter
from xrpose.imu import frame
from xrpose.imu.calibration import Calibration
from xrpose.imu.virtual import virtual_imus
from xrpose.inputs.emg import read_emg
from xrpose.inputs.motion import load_motion
from xrpose.inputs.smpl import load_skin
from xrpose.inputs.sweeps import read_sweeps
from xrpose.models import SHIPPED
from xrpose.outputs.amass import write_amass
from xrpose.outputs.bvh import write_bvh
from xrpose.sensing.emg.grasp import GraspReader

POSES = generate()[:3]
WORDS = [b"", b"0", b"-1", b"9" * 12, b"1e999", b"nan", b"null", b"[]", b'"', b",", b"\n", b"\xff"]
# Where, as a share of the file or of its start; how many bytes go; and what takes their place.
EDITS = st.tuples(
    st.floats(0, 1) | st.integers(0, 400),
    st.sampled_from([0, 1, 1, 4, 30, 10**9, None]),
    st.sampled_from(WORDS) | st.binary(max_size=4),
)


def dip(path):
    orientations, accelerations = frame.split(virtual_imus(POSES))
    arrays = {"imu_ori": orientations, "imu_acc": accelerations, "gt": POSES[:, :72]}
    path.write_bytes(pickle.dumps(arrays, 2))


def smpl(path):
    shapes = {"v_template": (1, 3), "f": (1, 3), "weights": (1, 24), "J_regressor": (24, 1)}
    arrays = {name: np.zeros(shape) for name, shape in {**shapes, "posedirs": (1, 3, 207)}.items()}
    path.write_bytes(pickle.dumps(arrays, 2))


def tensor(path):
    layout = (
        b"ctorch._utils\n_rebuild_tensor_v2\n((Vstorage\nctorch\nHalfStorage\nV0\nVcpu\nI2800\ntQ"
        b"I0\n(I1\nI50\nI56\nt(I2800\nI56\nI1\ntI00\ntR."
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/data.pkl", layout)
        archive.writestr("a/data/0", bytes(5600))


def sigmf(path):
    writer = RecordingWriter(path, 3.84e6, 2, "ci16_le")
    writer.write(np.zeros((9, 2), np.complex64))
    writer.close()


def calibration(path):
    Calibration(*[np.tile(np.eye(3), (17, 1, 1))] * 2, np.zeros((17, 3))).save(path)


def motion(path):
    return load_motion(path).imus()


FORMATS = {
    "a.bvh": (lambda path: write_bvh(Track([POSES]), path), motion),
    "amass.npz": (lambda path: write_amass(Track([POSES]), path), motion),
    "dip.pkl": (dip, motion),
    "smpl.pkl": (smpl, load_skin),
    "bank.npz": (lambda path: ChannelBank.load(antennas=1)[:1].save(path), ChannelBank.load),
    "calibration.json": (calibration, Calibration.load),
    "a.sigmf-meta": (sigmf, lambda path: RecordingReader(path, 3.84e6).read(20)),
    "emg.csv": (
        lambda path: path.write_text("t,a,b,label\n" + "0,1.5,-2,rest\n1,3,4,x\n" * 3),
        read_emg,
    ),
    "a.npy": (
        lambda path: np.save(path, np.zeros((1, 50, 56), "f2")),
        lambda x: read_sweeps(x).max(),
    ),
    "a.pth": (tensor, lambda path: read_sweeps(path).max()),
    "grasp.onnx": (
        lambda path: path.write_bytes((SHIPPED / "grasp-simulated.onnx").read_bytes()),
        lambda path: GraspReader(path)(
            np.random.default_rng(0).random((200, 8)) * 99 * (np.arange(8) > 0)
        ),
    ),
}


def damaged(contents, edits):
    for place, count, word in edits:
        at = place if isinstance(place, int) else int(place * len(contents))
        contents = contents[:at] + word + contents[at + (len(word) if count is None else count) :]
    return contents


@pytest.fixture(scope="module", params=FORMATS)
def sample(request, tmp_path_factory):
    path, (write, read) = tmp_path_factory.mktemp("fuzz") / request.param, FORMATS[request.param]
    write(path)
    assert read(path) is not None
    return path, path.read_bytes(), read


@pytest.mark.filterwarnings("ignore")
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_in_one_line(sample, edits):
    path, contents, read = sample
    path.unlink()  # An earlier example may still have it mapped.
    path.write_bytes(damaged(contents, edits))
    try:
        read(path)
    except InputError as error:
        assert "\n" not in str(error) and path.stem in str(error)
