"""The IMU codec's fitted tables, written by xrpose_train.codec_tables."""

# x, y, z
MEANS = (
    (0, 0, 0),  # pelvis
    (7, 1, 2),  # sternum
    (-8, -9, 0),  # head
    (0, 0, 0),  # shoulder
    (20, -23, -91),  # upper_arm
    (0, -45, 26),  # forearm
    (-20, 0, 0),  # thigh
    (40, 0, 0),  # shin
    (-1, 0, 0),  # hand
    (-14, 4, 0),  # foot
)
# weight, gains of x, y, z
MODELS = (
    (  # rotation
        (0, 16, 243, 13),  # pelvis
        (0, 19, 11, 12),  # sternum
        (0, 32, 27, 14),  # head
        (0, 16, 16, 16),  # shoulder
        (0, 54, 48, 42),  # upper_arm
        (0, 32, 54, 28),  # forearm
        (0, 54, 19, 25),  # thigh
        (0, 56, 18, 17),  # shin
        (0, 60, 16, 17),  # hand
        (0, 28, 24, 14),  # foot
        (0, 54, 63, 34),  # orphan
    ),
    (  # rotation change
        (0, 16, 25, 16),  # pelvis
        (4, 27, 28, 17),  # sternum
        (6, 27, 24, 18),  # head
        (14, 16, 15, 13),  # shoulder
        (10, 72, 48, 36),  # upper_arm
        (15, 15, 37, 21),  # forearm
        (5, 85, 32, 20),  # thigh
        (14, 67, 12, 11),  # shin
        (15, 45, 15, 15),  # hand
        (10, 42, 26, 13),  # foot
        (6, 64, 36, 21),  # orphan
    ),
    (  # acceleration
        (0, 32, 40, 18),  # pelvis
        (9, 9, 8, 8),  # sternum
        (12, 35, 24, 20),  # head
        (12, 25, 21, 17),  # shoulder
        (14, 28, 20, 18),  # upper_arm
        (15, 42, 34, 21),  # forearm
        (8, 30, 18, 19),  # thigh
        (14, 56, 24, 30),  # shin
        (17, 24, 20, 16),  # hand
        (6, 54, 30, 25),  # foot
        (9, 32, 20, 20),  # orphan
    ),
    (  # acceleration change
        (0, 36, 32, 16),  # pelvis
        (8, 11, 9, 9),  # sternum
        (10, 35, 28, 24),  # head
        (9, 27, 24, 21),  # shoulder
        (14, 19, 16, 16),  # upper_arm
        (14, 30, 27, 21),  # forearm
        (8, 27, 20, 20),  # thigh
        (12, 48, 24, 30),  # shin
        (15, 25, 21, 19),  # hand
        (6, 42, 30, 25),  # foot
        (6, 27, 22, 20),  # orphan
    ),
)
# constant, own, parent, neighbour, earlier, rotation, start
CONTEXTS = (
    (4452, 27, 3, 45, 24, 0, 32),  # rotation
    (158, 60, 36, 63, 23, 0, 2),  # rotation change
    (80, 125, 29, 39, 24, 0, 10),  # acceleration
    (80, 79, 24, 39, 24, 22, 14),  # acceleration change
)
