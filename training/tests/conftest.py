import os
from pathlib import Path

import pytest
import torch

from xrpose import ChannelBank
from xrpose_train.cli import main

# On a busy machine, PyTorch's spinning threads make these small runs many times slower.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def bank():
    return ChannelBank.load()


@pytest.fixture(scope="session")
def data():
    if "XRPOSE_DATA" not in os.environ:
        pytest.skip("needs the public recordings; set XRPOSE_DATA")
    return Path(os.environ["XRPOSE_DATA"])


@pytest.fixture
def train(bank, tmp_path, monkeypatch):
    """Runs `xrpose-train` in a folder that holds a small `bank.npz`."""
    monkeypatch.chdir(tmp_path)
    bank[:32].save("bank.npz")
    return lambda line: main(line.split())
