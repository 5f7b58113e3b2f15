id: xrpose_pose_error_meter
label: Pose Error Meter
category: '[xrpose]/Meters'
flags: [python]

parameters:
- id: window
  label: Window (frames)
  dtype: int
  default: '120'
  hide: part
- id: verbose
  label: Print at the end
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part

inputs:
- label: sent
  domain: stream
  dtype: float
  vlen: 75
- label: received
  domain: stream
  dtype: float
  vlen: 75

outputs:
- label: mean
  domain: stream
  dtype: float
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.pose_error_meter(window=${window}, verbose=${verbose})

documentation: |
  Measures the mean geodesic angle between two poses' 24 global joint rotations.

  Input sent: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Input received: the same, after the link.

  Output mean (optional): float, for each frame the mean angle in degrees over the last Window
  frames.

  Pairs its inputs by their user and frame tags, so frames may be lost on the way. Untagged
  streams are paired in order.

file_format: 1
