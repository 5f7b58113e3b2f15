import os
import subprocess
import sys

import pytest

EXPORT = """
import torch
from xrpose_train.export import export
export(torch.nn.Linear(2, 2), [{"input": torch.rand(4, 2)}], ["y"], "model.onnx", {})
"""


def test_an_export_leaves_no_identifier(tmp_path):
    offline = ["env", "unshare", "--map-root-user", "--net", "sh", "-c"]
    offline += ['ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*offline, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    (home := tmp_path / "home").mkdir()
    variables = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    variables["HOME"] = home
    line = [*offline, sys.executable, "-c", EXPORT]
    subprocess.run(line, cwd=tmp_path, env=variables, check=True, timeout=600)
    assert (tmp_path / "model.onnx").exists()
    assert not [path for path in home.rglob("*") if path.is_file()]
