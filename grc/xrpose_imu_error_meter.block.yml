id: xrpose_imu_error_meter
label: IMU Error Meter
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
  vlen: 204
- label: received
  domain: stream
  dtype: float
  vlen: 204

outputs:
- label: mean
  domain: stream
  dtype: float
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.imu_error_meter(window=${window}, verbose=${verbose})

documentation: |
  Measures the mean squared error of the values that both frames have, in units of the quantizer's
  full scale.

  Input sent: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Input received: the same, after the link.

  Output mean (optional): float, for each frame the mean squared error over the last Window
  frames.

  Pairs its inputs by their user and frame tags, so frames may be lost on the way. Untagged
  streams are paired in order.

file_format: 1
