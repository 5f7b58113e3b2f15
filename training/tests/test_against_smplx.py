import pickle
import sys
import types

import numpy as np
import pytest
import smplx
import torch
from scipy import sparse

from xrpose.body.skeleton import PARENTS
from xrpose.inputs.smpl import load_skin

COUNT = 6890


@pytest.fixture(scope="module")
def model():
    """A made-up model with the official one's arrays."""
    rng = np.random.default_rng(0)
    regressor = rng.random((24, COUNT)) * (rng.random((24, COUNT)) < 0.002)
    weights = rng.random((COUNT, 24)) ** 8
    return {
        "v_template": rng.normal(0, 0.4, (COUNT, 3)),
        "f": rng.integers(COUNT, size=(13776, 3)).astype(np.uint32),
        "weights": weights / weights.sum(1, keepdims=True),
        "J_regressor": sparse.csc_matrix(regressor / regressor.sum(1, keepdims=True)),
        "posedirs": rng.normal(0, 0.003, (COUNT, 3, 207)),
        "shapedirs": rng.normal(0, 0.01, (COUNT, 3, 10)),
        "kintree_table": np.array([PARENTS, range(24)]).astype(np.uint32),
    }


@pytest.mark.parametrize("protocol", [0, 2])
def test_vertices_are_smplxs_from_a_pickle_that_names_chumpy(
    model, tmp_path, monkeypatch, protocol
):
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(model))
    with monkeypatch.context() as patch:
        chumpy = types.ModuleType("chumpy")
        chumpy.Ch = type("Ch", (), {"__module__": "chumpy"})
        patch.setitem(sys.modules, "chumpy", chumpy)
        official = {**model, "shapedirs": chumpy.Ch(), "weights": chumpy.Ch()}
        for name in ("shapedirs", "weights"):
            vars(official[name]).update(x=model[name], _dirty_vars=set(), _itr=None)
        (tmp_path / "official.pkl").write_bytes(pickle.dumps(official, protocol))
    pose = np.random.default_rng(1).normal(0, 0.5, 75).astype(np.float32)
    root, body, place = torch.tensor(pose[None]).split([3, 69, 3], 1)
    theirs = smplx.SMPL(str(tmp_path / "plain.pkl"))(body_pose=body, global_orient=root)
    expected = (theirs.vertices - theirs.joints[:, :1] + place)[0].detach()
    np.testing.assert_allclose(
        load_skin(tmp_path / "official.pkl").posed(pose), expected, atol=1e-5
    )
