id: xrpose_ray_traced_channel
label: Ray-Traced Channel
category: '[xrpose]'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: ebno
  label: Eb/N0 (dB)
  dtype: real
  default: '5'
- id: antennas
  label: Antennas
  dtype: int
  default: '16'
- id: channels
  label: Channel bank
  dtype: file_open
  default: ''
  hide: part
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part

inputs:
- label: x
  domain: stream
  dtype: complex
  vlen: ${ grid.numerology.elements }

outputs:
- label: y
  domain: stream
  dtype: complex
  vlen: ${ grid.numerology.elements * antennas }
- label: csi
  domain: stream
  dtype: complex
  vlen: ${ grid.numerology.elements * antennas }
  optional: true

asserts:
- ${ 1 <= antennas <= 16 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.ray_traced_channel(grid=${grid}, ebno=${ebno}, antennas=${antennas}, channels=${channels}, seed=${seed})
  callbacks:
  - set_ebno(${ebno})

documentation: |
  Sends each slot through a channel drawn afresh from a bank, with each path's Doppler shift, at
  unit mean power, and adds Gaussian noise.

  Eb/N0: per antenna. It can change while the flowgraph runs.

  Channel bank: an .npz file from xrpose-train trace; empty for the shipped one. Its first
  antennas are used.

  Input x: complex[14 x 128], one slot, symbol after symbol, with unit power on each used element.

  Output y: complex[antennas x 14 x 128], one slot as received, antenna after antenna.

  Output csi (optional): complex[antennas x 14 x 128], the true channel of that slot.

  Tags pass through. Adds to every item of y: noise_var (noise power per antenna and element) and
  snr (dB).

file_format: 1
