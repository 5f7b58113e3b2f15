import pytest

from xrpose import ChannelBank
from xrpose_train.cli import main


@pytest.fixture(scope="session")
def bank():
    return ChannelBank.load()


@pytest.fixture
def train(bank, tmp_path, monkeypatch):
    """Runs `xrpose-train` in a folder that holds a small `bank.npz`."""
    monkeypatch.chdir(tmp_path)
    bank[:32].save("bank.npz")
    return lambda line: main(line.split())
