"""The IMU codec's fitted tables, written by xrpose_train.codec_tables."""

# x, y, z
MEANS = (
    (0, 0, 0),  # pelvis
    (8, 2, 2),  # sternum
    (-7, -10, -1),  # head
    (0, 0, 0),  # shoulder
    (20, -24, -91),  # upper_arm
    (0, -48, 28),  # forearm
    (-20, 0, 1),  # thigh
    (42, 0, 0),  # shin
    (-2, 0, 0),  # hand
    (-14, 4, 0),  # foot
)
# weight, gains of x, y, z
MODELS = (
    (  # rotation
        (0, 16, 243, 13),  # pelvis
        (0, 20, 12, 13),  # sternum
        (0, 32, 30, 15),  # head
        (0, 18, 17, 16),  # shoulder
        (0, 57, 51, 45),  # upper_arm
        (0, 35, 60, 32),  # forearm
        (0, 51, 17, 22),  # thigh
        (0, 48, 16, 15),  # shin
        (0, 67, 19, 18),  # hand
        (0, 29, 25, 15),  # foot
        (0, 51, 60, 36),  # any whose parent is absent
    ),
    (  # rotation change
        (0, 16, 37, 17),  # pelvis
        (6, 27, 30, 19),  # sternum
        (6, 27, 24, 18),  # head
        (14, 16, 16, 13),  # shoulder
        (12, 79, 45, 37),  # upper_arm
        (15, 16, 40, 22),  # forearm
        (5, 72, 30, 18),  # thigh
        (13, 67, 13, 12),  # shin
        (15, 48, 16, 15),  # hand
        (10, 48, 28, 13),  # foot
        (7, 54, 37, 24),  # any whose parent is absent
    ),
    (  # acceleration
        (0, 72, 68, 32),  # pelvis
        (9, 18, 14, 13),  # sternum
        (13, 47, 36, 28),  # head
        (13, 34, 27, 25),  # shoulder
        (14, 34, 25, 23),  # upper_arm
        (16, 51, 40, 28),  # forearm
        (8, 38, 23, 25),  # thigh
        (14, 56, 27, 34),  # shin
        (17, 28, 23, 20),  # hand
        (7, 45, 30, 27),  # foot
        (6, 48, 32, 27),  # any whose parent is absent
    ),
    (  # acceleration change
        (0, 85, 63, 30),  # pelvis
        (6, 17, 14, 13),  # sternum
        (10, 42, 32, 28),  # head
        (9, 30, 27, 21),  # shoulder
        (14, 20, 16, 16),  # upper_arm
        (14, 32, 27, 21),  # forearm
        (7, 28, 21, 19),  # thigh
        (12, 42, 24, 28),  # shin
        (15, 27, 21, 19),  # hand
        (6, 32, 24, 21),  # foot
        (7, 36, 27, 23),  # any whose parent is absent
    ),
)
# constant, own, parent, neighbour, earlier, rotation, start
CONTEXTS = (
    (4200, 27, 0, 31, 27, 0, 43),  # rotation
    (158, 60, 36, 45, 22, 0, 2),  # rotation change
    (67, 90, 30, 38, 24, 0, 2),  # acceleration
    (93, 91, 36, 28, 24, 17, 2),  # acceleration change
)
