id: xrpose_motion_source
label: Motion Source
category: '[xrpose]/Motion'
flags: [python, throttle]

parameters:
- id: motion
  label: Motion
  dtype: file_open
  default: demo
- id: users
  label: Users
  dtype: int
  default: '1'
  hide: part
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: realtime
  label: Real time
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: calibrate
  label: Calibrate
  dtype: string
  default: ''
  hide: part
- id: names
  label: Joint or sensor map
  dtype: file_open
  default: ''
  hide: part
- id: seconds
  label: Stop after (s)
  dtype: real
  default: '0'
  hide: part
- id: first_user
  label: First user's number
  dtype: int
  default: '0'
  hide: part

outputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204
- label: truth
  domain: stream
  dtype: float
  vlen: 75
  optional: true

asserts:
- ${ 1 <= users <= 256 }
- ${ 0 <= first_user <= 256 - users }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.motion_source(motion=${motion}, users=${users}, repeat=${repeat}, realtime=${realtime}, calibrate=${calibrate}, names=${names}, seconds=${seconds}, first_user=${first_user})

documentation: |
  Gives 17 IMUs, real or virtual, at 60 frames a second.

  Motion: a BVH, SMPL, DIP-IMU, MVNX or OpenSense file; a table of sensors;
  a folder of Xsens exports; a live suit at
  mvn://HOST:PORT or slimevr://HOST:PORT; or generated motion by name: demo, jumping-jacks,
  walking or waving.

  Calibrate: for raw sensors, tpose or npose, perhaps with @START:END in seconds, or a saved
  calibration. The map is a JSON file of names. Stop after: 0 for no limit.

  Users: up to 256 people who take turns, each from their own point in the motion. They are
  numbered from First user's number, which separate transmitters should not share.

  Real time: pace the flowgraph here. Use this and no Throttle, which would leave seconds of
  motion in the buffers.

  Output imu: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Output truth (optional): float[75], one pose: SMPL's 24 axis-angle rotations in radians, then
  the root's translation in metres. Y is up. Raw sensors and live suits have none.

  Tags on every item: user, frame (from 0 for each user) and lost (false).

file_format: 1
