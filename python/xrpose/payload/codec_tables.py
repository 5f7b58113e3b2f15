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
        (0, 16, 36, 14),  # pelvis
        (6, 28, 32, 18),  # sternum
        (5, 30, 28, 20),  # head
        (15, 18, 16, 15),  # shoulder
        (12, 81, 53, 30),  # upper_arm
        (15, 38, 18, 25),  # forearm
        (6, 76, 34, 34),  # thigh
        (12, 51, 16, 30),  # shin
        (15, 32, 34, 18),  # hand
        (10, 40, 26, 22),  # foot
        (5, 56, 36, 28),  # orphan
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
        (0, 60, 60, 30),  # pelvis
        (8, 12, 10, 10),  # sternum
        (10, 40, 30, 25),  # head
        (10, 28, 27, 22),  # shoulder
        (14, 21, 16, 16),  # upper_arm
        (14, 32, 30, 24),  # forearm
        (7, 28, 23, 19),  # thigh
        (12, 53, 27, 32),  # shin
        (15, 28, 23, 20),  # hand
        (6, 48, 32, 27),  # foot
        (6, 34, 25, 23),  # orphan
    ),
)
# constant, own, parent, neighbour, earlier, rotation, start
CONTEXTS = (
    (4452, 27, 3, 45, 24, 0, 32),  # rotation
    (119, 101, 30, 59, 22, 0, 2),  # rotation change
    (80, 125, 29, 39, 24, 0, 10),  # acceleration
    (75, 85, 24, 22, 24, 17, 6),  # acceleration change
)
