id: xrpose_avatar_fusion
label: Avatar Fusion
category: '[xrpose]'
flags: [python]

parameters:
- id: user
  label: User
  dtype: int
  default: '0'
  hide: part
- id: patience
  label: Patience (s)
  dtype: real
  default: '0.2'
  hide: part
- id: stream
  label: Stream
  dtype: int
  default: '0'
  hide: part

inputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75
  optional: true
- label: gesture
  domain: stream
  dtype: float
  vlen: 8
  optional: true
- label: left
  domain: stream
  dtype: float
  vlen: 3
  optional: true
- label: right
  domain: stream
  dtype: float
  vlen: 3
  optional: true

outputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75
- label: hands
  domain: stream
  dtype: float
  vlen: 10
  optional: true
- label: state
  domain: stream
  dtype: float
  vlen: 5
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.avatar_fusion(user=${user}, patience=${patience}, stream=${stream})

documentation: |
  Aligns its inputs in time and makes one avatar at 60 Hz. The body follows the suit's poses while
  they arrive, and the recognised gesture otherwise. The hands follow the grasps. A body that
  nothing measures stands still, and such a hand is open. It ends when all connected inputs have.

  User, Stream: whose poses to take. Stream 0 is the first transmitter to use that user's number.

  Patience: how far an input may lag behind a real-time one before frames stop waiting for it.
  Inputs that run faster than real time are aligned exactly.

  Input pose (optional): float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the
  root's translation in metres. Y is up.

  Input gesture (optional): float[8], the probabilities of empty, left lean, right lean, push-
  pull, left hand open, right hand open, arms up and arms open.

  Input left (optional): the left hand's float[3], the probabilities of rest, pinch and fist.

  Input right (optional): the same for the right hand.

  Output pose: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Output hands (optional): float[10], how far each finger curls, from 0 to 1: the left hand and
  then the right, each from thumb to little finger.

  Output state (optional): float[5]: the suit's share of the body, the gesture's index, its
  confidence, and the left and right grasp (0 rest, 1 pinch, 2 fist). Whatever nothing measured is NaN.

  Reads time on all inputs; poses without it count at 60 Hz. Poses tagged lost or blind, and items
  with NaN, count as not measured. Writes frame, time and lost. A pose is lost if nothing measured
  the body or, where only hands are connected, neither hand.

file_format: 1
