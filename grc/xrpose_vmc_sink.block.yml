id: xrpose_vmc_sink
label: VMC Sink
category: '[xrpose]/Motion'
flags: [python]

parameters:
- id: address
  label: Host:port
  dtype: string
  default: 127.0.0.1:39539

inputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75
- label: hands
  domain: stream
  dtype: float
  vlen: 10
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.vmc_sink(address=${address})

documentation: |
  Sends poses to VTuber and VR software with the Virtual Motion Capture protocol, over OSC. Pace
  the flowgraph at its source.

  Input pose: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Input hands (optional): float[10], each finger's curl, from the Avatar Fusion.

  Reads user, stream, time, lost and blind. User N goes to the Nth port after the given one, one
  stream at a time. A pose that was not measured is sent with the tracking status 0.

file_format: 1
