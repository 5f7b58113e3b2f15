import numpy as np
import pytest
from gnuradio import blocks, fec, gr
from hypothesis import given
from hypothesis import strategies as st

from xrpose import _kernels
from xrpose.phy.convolutional import POLYNOMIALS, ConvolutionalCoding

CODE = _kernels.ConvolutionalCode(POLYNOMIALS)


def packets(count, seed=0, bits=896):
    return np.random.default_rng(seed).integers(2, size=(count, bits), dtype=np.uint8)


def test_the_encoder_agrees_with_gr_fec():
    coder = fec.cc_encoder_make(896, 7, 2, list(POLYNOMIALS), 0, fec.CC_TERMINATED, False)
    graph, sink, sent = gr.top_block(), blocks.vector_sink_b(), packets(3)
    graph.connect(blocks.vector_source_b(sent.ravel()), fec.encoder(coder, 1, 1), sink)
    graph.run()
    assert CODE.encode(sent).ravel().tolist() == list(sink.data())


@given(st.integers(0, 2**32))
def test_the_decoder_finds_the_likeliest_of_all_code_words(seed):
    every = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    signs, llr = 2.0 * CODE.encode(every) - 1, np.random.default_rng(seed).normal(size=(1, 28))
    found = np.packbits(CODE.decode(llr))[0]
    # Its soft values are whole numbers, so a near tie may go either way.
    assert (signs @ llr[0])[found] > (signs @ llr[0]).max() - 0.15


@given(st.sampled_from([2784, 3016, 9048]), st.sampled_from([1e-12, 1, 1e12]))
def test_a_slot_decodes_at_any_scale(slot_bits, scale):
    code, sent = ConvolutionalCoding(slot_bits), packets(2)
    bits, signals = code.encode(sent)
    assert (code.decode(((bits - 0.5) * scale).astype(np.float32), signals) == sent).all()


def test_it_has_the_textbook_bit_error_rate():
    """This code's union bound is 5.8e-4 at an Eb/N0 of 3 dB, and simulations give about 4e-4."""
    sent = packets(1000)
    received = (
        2.0 * CODE.encode(sent) - 1 + np.random.default_rng(1).normal(0, 10**-0.15, (1000, 1804))
    )
    assert np.mean(CODE.decode(received) != sent) == pytest.approx(4e-4, rel=0.35)
