id: xrpose_fec_decoder
label: FEC Decoder
category: '[xrpose]/Radio'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part

inputs:
- label: llr
  domain: stream
  dtype: float
  vlen: ${ grid.num_bits }

outputs:
- label: packet
  domain: stream
  dtype: byte
  vlen: 896

templates:
  imports: from gnuradio import xrpose
  make: xrpose.fec_decoder(grid=${grid})

documentation: |
  Undoes the FEC Encoder in either air format, with a soft-decision Viterbi or LDPC decoder.

  Input llr: float[grid.num_bits], one slot's log-likelihood ratios. Positive means bit 1.

  Output packet: byte[896], one packet's bits: 48 of header, up to 816 of payload and a CRC of
  32, then zeros.

  Reads signal, from Burst Sync, which names the code. Tags pass through.

file_format: 1
