"""Air format 2 on samples."""

import hashlib
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from tests.phy.test_modem import FORMAT_1, TAPS, through_taps
from tests.phy.test_modem import packets as format_1_packets
from xrpose import MODES, ChannelBank, Demodulator, Modulator, ResourceGrid, find_mode
from xrpose.experiments.coded_batch import send_apart
from xrpose.models import SHIPPED
from xrpose.phy.framing import PACKET_SIZES, Header, make_packets
from xrpose.phy.ldpc import LdpcCode
from xrpose.phy.modes import FORMAT_1_GRIDS
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY
from xrpose.phy.signal_field import apply_signal, signal_of

# As docs/air-interface.md has them: number, bits a symbol, periods, symbols, pilots, time slots.
TABLE = {
    "qpsk-14": (1, 2, 8, 14, (2, 11), 24),
    "qpsk-8": (2, 2, 4, 8, (2,), 42),
    "qam16-5": (3, 4, 4, 5, (2,), 61),
    "qam16-4": (4, 4, 4, 4, (2,), 72),
    "qam64-3": (5, 6, 4, 3, (2,), 86),
}
modes, users, sizes = (
    st.sampled_from(list(MODES)),
    st.integers(0, 255),
    st.sampled_from(PACKET_SIZES),
)


def packets(users, size=896):
    payloads = np.random.default_rng(0).integers(2, size=(len(users), 816), dtype=np.uint8)
    return make_packets([Header(2, user, 1234, 56, size) for user in users], payloads)


def burst_from_the_docs(mode, user, size, payload):
    number, depth, periods, symbols, pilots, time_slots = TABLE[mode]
    index = (size - 176) // 48
    bits = [int(bit) for bit in f"{2:03b}{index:04b}{user:08b}{1234:023b}{56:010b}"]
    body = np.packbits([*bits, *payload[: size - 80]]).tobytes()
    packet = np.unpackbits(np.frombuffer(body + zlib.crc32(body).to_bytes(4, "little"), np.uint8))
    used = [k for k in range(5, 122) if k != 64]
    count = (symbols - len(pilots)) * 116 * depth
    scrambler = (
        np.frombuffer(hashlib.shake_128(b"xrpose").digest(user + count), np.uint8)[user:] % 2
    )
    b = (
        1.0
        - 2
        * (LdpcCode(size, count, depth).encode(packet[None])[0] ^ scrambler).reshape(-1, depth).T
    )
    axes = {  # TS 38.211, 5.1.
        2: lambda i: b[i] / 2**0.5,
        4: lambda i: b[i] * (2 - b[i + 2]) / 10**0.5,
        6: lambda i: b[i] * (4 - b[i + 2] * (2 - b[i + 4])) / 42**0.5,
    }
    data = iter((axes[depth](0) + 1j * axes[depth](1)).reshape(-1, 116))
    golay = [1], [1]
    for _ in range(7):
        golay = golay[0] + golay[1], golay[0] + [-x for x in golay[1]]
    keys = np.frombuffer(hashlib.shake_128(b"xrpose pilots").digest(1024), ">u4").reshape(2, 128)
    walsh = linalg.hadamard(128)[:, np.argsort(keys[user // 128])]
    cover = (walsh[user % 128] + 1j * walsh[user % 128 ^ (16 * number + index)]) / 2**0.5
    slot = np.zeros((symbols + 1, 128), complex)
    for symbol in range(symbols):
        is_pilot = symbol in pilots
        slot[symbol, used] = (cover * golay[pilots.index(symbol)])[used] if is_pilot else next(data)
    for k in (k for k in used if k % 2 == 0):
        slot[-1, k] = golay[0][k // 2] * (1 + 1j) / 2**0.5 * (116 / 57) ** 0.5
    *rows, preamble = slot @ np.exp(2j * np.pi * np.outer(np.arange(-64, 64), np.arange(128)) / 128)
    burst = np.hstack([*[preamble[:64]] * periods, *(np.r_[row[-24:], row] for row in rows)])
    return np.pad(burst * 0.2 / 128**0.5, (0, 64_000 // time_slots - len(burst)))


@given(modes, users, sizes)
def test_a_transmitter_written_from_the_docs_gives_the_same_samples(mode, user, size):
    sent = packets([user], size)
    expected = burst_from_the_docs(mode, user, size, packets([0])[0, 48:])
    np.testing.assert_allclose(Modulator(mode)(sent)[0], expected, atol=1e-5)


@given(
    st.lists(st.tuples(modes | st.just("convolutional"), users, sizes), min_size=1, max_size=6),
    st.integers(0, 6000),
)
def test_bursts_of_any_modes_follow_one_another_and_state_theirs(plan, cut):
    sent = [
        format_1_packets(1) if mode == "convolutional" else packets([user], size)
        for mode, user, size in plan
    ]
    bursts = [Modulator(mode)(packet)[0] for (mode, _, _), packet in zip(plan, sent, strict=True)]
    samples = through_taps(np.hstack(bursts), DEFAULT_NUMEROLOGY, 0.01, offset=-9e3)
    demodulate = Demodulator(antennas=2)
    found = [burst for piece in np.hsplit(samples, [cut]) for burst in demodulate(piece)]
    assert [burst.mode.name for burst in found] == [mode for mode, _, _ in plan]
    np.testing.assert_array_equal([burst.packet for burst in found], np.vstack(sent))
    starts = np.cumsum([500, *map(len, bursts[:-1])])
    np.testing.assert_allclose([burst.sample for burst in found], starts, atol=3)
    sinr = 10 * np.log10((abs(TAPS) ** 2).sum() / 0.01)
    np.testing.assert_allclose([burst.sinr_db for burst in found], sinr, atol=1.5)


@pytest.mark.parametrize("mode", MODES)
def test_a_burst_is_given_by_the_end_of_its_time_slot_however_it_is_timed(mode):
    burst = Modulator(mode)(packets([200]))[0]
    for lead in range(0, 64, 5):
        [found] = Demodulator(receiver="ls")([np.pad(burst, (lead, 0))[:-12]])
        assert found.user == 200


@pytest.mark.parametrize("mode", MODES)
def test_a_weak_user_is_decoded_between_strong_ones(mode):
    bursts = Modulator(mode)(packets(range(24))) * np.resize([30, 1], (24, 1))
    found = Demodulator(antennas=2)(through_taps(bursts, DEFAULT_NUMEROLOGY, 0.01))
    assert [burst.user for burst in found] == list(range(24))


def test_all_users_pilots_are_far_apart_even_at_other_delays():
    slots = np.tile(ResourceGrid().pilot_values, (256, 1, 1, 1))
    apply_signal(slots, [2], [signal_of(31, user) for user in range(256)])
    pilots = slots[:, 0, 2] / 116**0.5
    np.testing.assert_allclose(abs(slots[:, 0, 2]).max(), 1, atol=1e-6)
    turned = pilots * np.exp(2j * np.pi * np.arange(-24, 25)[:, None, None] * np.arange(128) / 128)
    correlations = abs(turned @ pilots.conj().T)[:, ~np.eye(256, dtype=bool)]
    assert correlations.max() < 0.6 and np.mean(correlations**2) < 1.1 / 116


@pytest.mark.parametrize(("mode", "snr_db"), [("qpsk-14", -12), ("qpsk-8", -8.5)])
def test_sixteen_antennas_decode_far_below_the_noise(mode, snr_db):
    bursts, numerology = Modulator(mode)(packets(range(60), 800)), MODES[mode].numerology
    medium, _ = send_apart(bursts, ChannelBank.load(), True, numerology, [0])
    found = Demodulator(antennas=16)(medium.receive(bursts.size + 100, snr_db))
    assert sum(burst.header is not None for burst in found) >= 58


@pytest.mark.parametrize("grid", FORMAT_1_GRIDS, ids=str)
def test_format_1_is_decoded_on_any_grid_from_its_first_burst(grid):
    bursts = Modulator(find_mode("convolutional", grid))(format_1_packets(3))
    found = Demodulator(antennas=2)(through_taps(bursts, grid.numerology, 0.02))
    assert [(burst.user, burst.mode.grid) for burst in found] == [(x, grid) for x in range(3)]


@pytest.mark.parametrize("grid", [ResourceGrid("1P"), ResourceGrid(qam=16)], ids=str)
def test_a_network_for_one_grid_is_not_tried_on_format_1s_others(grid):
    bursts = Modulator(find_mode("convolutional", grid))(format_1_packets(3))
    demodulator = Demodulator(antennas=2, receiver=SHIPPED / "fast-2p-4qam.onnx")
    assert demodulator(through_taps(bursts, DEFAULT_NUMEROLOGY, 0.02)) == []
    assert demodulator.decoder.unserved == {"convolutional": 3}


def test_a_network_for_one_grid_serves_both_formats_there_and_no_other_mode():
    bursts = (
        FORMAT_1(format_1_packets(1)),
        *(Modulator(x)(packets([9])) for x in ("qpsk-14", "qpsk-8")),
    )
    demodulator = Demodulator(antennas=2, receiver=SHIPPED / "fast-2p-4qam.onnx")
    found = demodulator(through_taps(np.hstack(bursts), DEFAULT_NUMEROLOGY, 0.05))
    assert [burst.user for burst in found] == [0, 9]
    assert demodulator.decoder.unserved == {"qpsk-8": 1}


def test_a_strong_burst_is_timed_on_whichever_antennas_have_it():
    taps = np.vstack([np.zeros((14, 5)), TAPS])
    bursts = Modulator("qam16-4")(packets(range(5)))
    found = Demodulator(antennas=16)(through_taps(bursts, DEFAULT_NUMEROLOGY, 1e-3, taps=taps))
    assert [burst.user for burst in found] == list(range(5))
