id: xrpose_pose_sink
label: Pose Sink
category: '[xrpose]/Motion'
flags: [python]

parameters:
- id: folder
  label: Folder
  dtype: string
  default: out

inputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75

templates:
  imports: from gnuradio import xrpose
  make: xrpose.pose_sink(folder=${folder})

documentation: |
  Writes poses.npz (AMASS's convention, Z up), motion.bvh and frames.csv into a folder when the
  flowgraph ends or is stopped. The results of an earlier run move to a sub-folder, earlier-N.
  After a kill, `xrpose recover FOLDER` writes them.

  Input pose: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Reads user and stream (several people get a sub-folder each), time or else frame, and flags the
  poses that are tagged lost or blind.

file_format: 1
