"""The geometric pose decoder: sensors give most joints outright, and a small GRU adds the rest.

Every input is taken relative to the pelvis or to gravity, and every output is turned back by a
sensor's orientation, so the result is the same whichever way the person faces.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from xrpose.body.root import CLEARANCE, PLANTED, VELOCITY
from xrpose.body.skeleton import JOINT, PARENTS
from xrpose.imu.frame import ORIENTATION_VALUES, PELVIS, SENSORS
from xrpose.imu.virtual import SENSOR_JOINTS
from xrpose_train.loop import Run, warm_cosine
from xrpose_train.soap import Soap

STATE = 128
WIDTH = 224
WINDOW = 48
USUAL_SIX = [name in ("pelvis", "head") or name.endswith(("forearm", "shin")) for name in SENSORS]
_MAX_TRIM = 0.045  # Radians about each axis.
_SENSOR_JOINTS = SENSOR_JOINTS.tolist()
_PLAY_DEG = {"shoulder": 9, "forearm": 6, "hand": 10, "shin": 3, "foot": 4}
_OLD_LAYER_NAMES = {"read": "encoder", "memory": "gru", "think": "head", "write": "output"}


def _ancestors(joint: int) -> list[int]:
    return [joint, *_ancestors(PARENTS[joint])] if joint >= 0 else []


def bones_between(joint: int, other: int) -> int:
    """The distance between two joints along the skeleton."""
    return len(set(_ancestors(joint)) ^ set(_ancestors(other)))


def _rename_old_layers(module: nn.Module, state: dict[str, Tensor], *_: object) -> None:
    """Lets checkpoints of release 0.2.0 load."""
    for key in list(state):
        layer, dot, rest = key.partition(".")
        state[_OLD_LAYER_NAMES.get(layer, layer) + dot + rest] = state.pop(key)


class Geometric(nn.Module):
    """imu [people, time, 204] and state [people, STATE] to `PoseDecoder`'s RECURRENT_OUTPUTS."""

    inner: Tensor
    own: Tensor

    def __init__(self) -> None:
        super().__init__()
        joints = _SENSOR_JOINTS
        inner = [next((a for a in _ancestors(j)[1:] if a in joints), 0) for j in joints]
        own = [j if j < JOINT["left_hand"] else PARENTS[j] for j in range(24)]
        steps = [[bones_between(joint, sensor) for sensor in joints] for joint in own]
        self.register_buffer("inner", torch.tensor([joints.index(joint) for joint in inner]))
        self.register_buffer("own", (torch.tensor(steps) == 0).float().T.contiguous())
        # A joint starts from the sensors nearest to it along the skeleton.
        self.nearness = nn.Parameter(-(2.0 * torch.tensor(steps) + 9 * (1 - self.own.T)).flatten())
        self.encoder = nn.Sequential(nn.Linear(28 * len(SENSORS), WIDTH), nn.ReLU())
        self.gru = nn.GRU(WIDTH, STATE)
        self.head = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(WIDTH + STATE, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
        )
        self.output = nn.Linear(WIDTH, 24 * 12 + 8)
        self.trim = nn.Linear(9 * len(SENSORS), 24 * 6)
        self.gate = nn.Linear(9 * len(SENSORS), 1)
        for layer in (self.output, self.trim, self.gate):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)
        self.register_load_state_dict_pre_hook(_rename_old_layers)

    def forward(self, imu: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        people, time = imu.shape[:2]
        flat = imu.reshape(-1, imu.shape[2])
        present = (~flat[:, :ORIENTATION_VALUES:9].isnan()).float()
        flat = torch.where(flat.isnan(), 0, flat)
        sensors = flat[:, :ORIENTATION_VALUES].reshape(-1, len(SENSORS), 3, 3)
        pelvis = sensors[:, PELVIS]
        accelerations = flat[:, ORIENTATION_VALUES:].reshape(-1, len(SENSORS), 3)
        relative = sensors.index_select(1, self.inner).mT @ sensors
        against_pelvis = (accelerations - accelerations[:, PELVIS, None]) * present[..., None]
        features = [
            sensors.mT.reshape(-1, 3 * len(SENSORS), 3) @ pelvis,
            relative,
            sensors[:, :, 1],  # Gravity's direction in each sensor's axes.
            torch.tanh(accelerations @ pelvis / 15) * 2,
            torch.tanh(against_pelvis @ pelvis / 3),
            present,
        ]
        encoded = self.encoder(torch.cat([each.flatten(1) for each in features], 1))
        recurrent, state = self._run_gru(
            encoded.reshape(people, time, WIDTH).transpose(0, 1), state[None]
        )
        outputs = self.output(
            self.head(torch.cat([encoded, recurrent.transpose(0, 1).flatten(0, 1)], 1))
        )

        # Absent sensors are all zeros, so they drop out of this mean.
        weights = self.nearness.exp().reshape(24, -1).T
        nearest = (sensors.flatten(2).mT @ weights / (present @ weights)[:, None]).reshape(
            -1, 3, 3, 24
        )
        # Corrections to two axes of each joint, in its own frame and in the pelvis's. Joints are
        # the last axis, for speed.
        sensed = (present @ self.own)[:, None, None]
        own_frame, body_frame = (
            outputs[:, :288].reshape(-1, 2, 3, 2, 24) * (0.5 - sensed[:, None] / 2)
        ).unbind(1)
        # A joint that has its own sensor is only trimmed: a slight bend that a hinge cannot make
        # shows a mounting error. A larger one is real motion, and closes the gate.
        trims = self.trim(torch.tanh(8 * relative.flatten(1))).reshape(-1, 3, 2, 24)
        hinged = torch.sigmoid(1 + 4 * self.gate(torch.tanh(5 * relative.flatten(1)) ** 2))
        own_frame = (
            own_frame
            + (0.04 * trims * hinged[..., None, None]).clamp(-_MAX_TRIM, _MAX_TRIM) * sensed
        )
        axes = nearest[:, :, :2] + (nearest[:, :, :, None] * own_frame[:, None]).sum(2)
        x, y = (axes + (pelvis @ body_frame.flatten(2)).reshape(-1, 3, 2, 24)).unbind(2)
        # Gram-Schmidt turns the two axes into a rotation (the 6D representation).
        x = _normalized(x)
        z = _normalized(_cross(x, y))
        rotations = torch.stack([x, _cross(z, x), z], 2).permute(0, 3, 1, 2)
        velocity = (pelvis @ outputs[:, 288:291, None])[..., 0]
        root = torch.cat(
            [velocity, outputs[:, 291:295].sigmoid(), functional.softplus(outputs[:, 295:]) / 20], 1
        )
        return rotations.reshape(people, time, 24, 3, 3), root.reshape(people, time, 8), state[0]

    def _run_gru(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        if not torch.onnx.is_in_onnx_export():
            return self.gru(inputs, state)  # type: ignore[no-any-return]
        # The exporter would fix the sequence's length. ONNX orders the gates z, r, n.
        weights = [p.reshape(3, STATE, -1)[[1, 0, 2]].flatten(0, 1) for p in self.gru.parameters()]
        outputs, state = torch.onnx.ops.symbolic_multi_out(
            "GRU",
            [inputs, weights[0][None], weights[1][None], torch.cat(weights[2:]).T, None, state],
            {"hidden_size": STATE, "linear_before_reset": 1},
            dtypes=[inputs.dtype] * 2,
            shapes=[(inputs.shape[0], 1, inputs.shape[1], STATE), state.shape],
        )
        return outputs[:, 0], state


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return (a * b[:, [1, 2, 0]] - a[:, [1, 2, 0]] * b)[:, [1, 2, 0]]


def _normalized(vectors: Tensor) -> Tensor:
    return vectors / (vectors * vectors).sum(1, keepdim=True).clamp(min=1e-12).sqrt()


@dataclass(frozen=True)
class Examples:
    """Clips end to end. `root` is NaN where unknown; windows may begin at `starts`."""

    imu: np.ndarray
    rotations: np.ndarray
    root: np.ndarray
    starts: np.ndarray


def train_geometric(examples: Examples, steps: int, batch: int, run: Run) -> Geometric:
    model = run.build(Geometric)
    imus, truths, roots, starts = (
        torch.as_tensor(x, device=run.device) for x in vars(examples).values()
    )

    def loss_at(step: int) -> Tensor:
        rows = starts[torch.randint(len(starts), (batch, 1), device=run.device)]
        rows = rows + torch.arange(WINDOW, device=run.device)
        imu, truth = _augment(imus[rows], truths[rows])
        rotations, root, _ = model(imu, torch.zeros(batch, STATE, device=run.device))
        error = (rotations - truth).flatten(3)
        turn, jitter = (((x * x).sum(3) + 1e-6).sqrt().mean() for x in (error, error.diff(dim=1)))
        known = ~roots[rows][..., 0].isnan()
        root, target = root[known], roots[rows][known]
        root_error = (root - target).abs()
        travel = root_error[:, VELOCITY].sum() + 5 * root_error[:, CLEARANCE].sum()
        planted = functional.binary_cross_entropy(
            root[:, PLANTED], target[:, PLANTED], reduction="sum"
        )
        return turn + 0.5 * jitter + (0.04 * travel + 0.01 * planted) / known.numel()

    run.fit(model, loss_at, Soap(model.parameters(), 4e-3, 0.3), steps, warm_cosine, 1.0)
    return model


def random_rotations(degrees: Tensor) -> Tensor:
    """Rotations [..., 3, 3] about each axis by a normal angle of deviation `degrees` [..., 3]."""
    angles = torch.randn_like(degrees) * degrees.deg2rad()
    identity = torch.eye(3, device=degrees.device).expand(*angles.shape, 3)
    return torch.linalg.matrix_exp(
        torch.linalg.cross(identity, angles[..., None, :].expand_as(identity))
    )


def _augment(imu: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Adds what real suits have: joint play, mounting errors, noise and missing sensors."""
    count, sensors = len(imu), len(SENSORS)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=imu.device)

    def as_tensor(*degrees: float) -> Tensor:
        return torch.tensor(degrees, dtype=imu.dtype, device=imu.device)

    orientations = imu[..., :ORIENTATION_VALUES].reshape(count, WINDOW, sensors, 3, 3)
    # Real joints have play that CMU's skeleton lacks: its shoulders never shrug, for one.
    play = as_tensor(*(_PLAY_DEG.get(name.rpartition("_")[2], 0) for name in SENSORS))[:, None]
    own_turns = random_rotations(
        torch.where(uniform(1, 1, 1) < 0.3, play, 0).expand(count, 1, sensors, 3)
    )
    orientations = orientations @ own_turns
    truth[:, :, _SENSOR_JOINTS] @= own_turns
    truth[:, :, -2:] = truth[:, :, -4:-2]  # The hands follow the wrists.
    mounting_error = (uniform(1, 1, 1) * 5 - 1.2).clamp(min=0).expand(count, 1, sensors, 3)
    orientations = orientations @ random_rotations(mounting_error)
    accelerations = imu[..., ORIENTATION_VALUES:].reshape(count, WINDOW, sensors, 3)
    accelerations = accelerations + torch.randn_like(accelerations) * uniform(1, 1, 1) * 0.5
    accelerations = torch.where(uniform(1, 1, 1) > 0.1, accelerations, 0)  # Some suits send none.

    kind, some = uniform(1, 1), uniform(1, sensors) < uniform(1, 1)
    worn = torch.where(kind < 0.82, torch.tensor(USUAL_SIX, device=imu.device) | (kind < 0.2), some)
    dropout = torch.arange(WINDOW, device=imu.device)[:, None] > WINDOW * 20 * uniform(1, sensors)
    worn = worn & ~(dropout & (uniform(1, 1) < 0.3))
    worn[..., PELVIS] = True
    parts = (
        x.flatten(3).masked_fill(~worn[..., None], torch.nan)
        for x in (orientations, accelerations[..., None])
    )
    return torch.cat([part.flatten(2) for part in parts], 2), truth
