id: xrpose_ppbp_simulator
label: Beam Sweep Simulator
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: person
  label: Person
  dtype: int
  default: '0'
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part

inputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75

outputs:
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800

templates:
  imports: from gnuradio import xrpose
  make: xrpose.ppbp_simulator(person=${person}, seed=${seed})

documentation: |
  Stands a person between two 60 GHz arrays, and turns their poses at 60 Hz into sweeps at 154 Hz,
  in dBm. It models the arrays' side lobes, the room's reflections, each limb's shadow and glint,
  and noise.

  Person: a number that fixes height, build, stance, place, reach and tempo. The shipped gesture
  model has seen none under 1000.

  Input pose: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Output sweep: float[2800], one sweep: the power in dB for each of 50 transmit beams, and within
  it each of 56 receive beams.

  Reads user, and takes user 0 alone. Writes no tags.

file_format: 1
