id: xrpose_web_view
label: Web View
category: '[xrpose]/Motion'
flags: [python]

parameters:
- id: address
  label: Host:port
  dtype: string
  default: 127.0.0.1:8080
- id: smpl
  label: SMPL model
  dtype: file_open
  default: ''
  hide: part
- id: with_sent
  label: Sent input
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: playout
  label: Playout delay (ms)
  dtype: real
  default: '0'

inputs:
- label: received
  domain: stream
  dtype: float
  vlen: 75
- label: sent
  domain: stream
  dtype: float
  vlen: 75
  hide: ${ not with_sent }
- label: hands
  domain: stream
  dtype: float
  vlen: 10
  optional: true
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.web_view(address=${address}, smpl=${smpl}, with_sent=${with_sent}, playout=${playout})

documentation: |
  Serves a live 3D page with every user's body, and prints its address. It listens on loopback
  unless another host is given. A body without a signal is marked, and the page says when the
  stream has ended.

  SMPL model: your own model file, to show its mesh in place of the mannequin.

  Playout delay: from -100 to 250 ms. 17 waits for a recovered frame, and below 0 it predicts. A
  frame that is missing at its deadline is extrapolated, and counts as not measured.

  Input received: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Input sent: the same, for the true pose, if Sent input is Yes.

  Input hands (optional): float[10], each finger's curl, from the Avatar Fusion.

  Input sweep (optional): float[2800], beam sweeps, to show as a live map.

  Reads user, stream, lost, recovered and blind.

file_format: 1
