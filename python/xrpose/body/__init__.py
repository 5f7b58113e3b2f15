"""The human body: SMPL's skeleton, motion for it, and a mannequin to show it."""
