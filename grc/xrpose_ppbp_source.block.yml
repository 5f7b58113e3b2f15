id: xrpose_ppbp_source
label: Beam Sweep Source
category: '[xrpose]/Sensing'
flags: [python, throttle]

parameters:
- id: source
  label: Source
  dtype: file_open
  default: gestures
- id: person
  label: Person
  dtype: int
  default: '0'
- id: seed
  label: Seed
  dtype: int
  default: '0'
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
- id: seconds
  label: Stop after (s)
  dtype: real
  default: '0'
  hide: part

outputs:
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800
- label: truth
  domain: stream
  dtype: float
  vlen: 75
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.ppbp_source(source=${source}, person=${person}, seed=${seed}, repeat=${repeat}, realtime=${realtime}, seconds=${seconds})

documentation: |
  Gives the power per beam pair (PPBP) of a 60 GHz link across a room, at 154 sweeps a second:
  simulated, in dBm, or from a recording.

  Source: gestures, for all eight in turn; one of empty, left-lean, right-lean, push-pull, left-
  hand-open, right-hand-open, arms-up and arms-open; motion with true poses, as for the Motion
  Source; or recorded sweeps in a .npy or .pth file, or in a File Sink's .f32 file.

  Person: a number that fixes height, build, stance, place, reach and tempo. The shipped gesture
  model has seen none under 1000.

  Real time: pace the flowgraph here, with no Throttle. Stop after: 0 for no limit.

  Output sweep: float[2800], one sweep: the power in dB for each of 50 transmit beams, and within
  it each of 56 receive beams.

  Output truth (optional): float[75], one pose: SMPL's 24 axis-angle rotations in radians, then
  the root's translation in metres. Y is up. It runs at 60 Hz. A recording has none.

  Writes no tags.

file_format: 1
