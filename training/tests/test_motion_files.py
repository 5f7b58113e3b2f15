from xrpose_train.poses.data import motion_files


def test_amass_shapes_are_passed_over(tmp_path):
    files = [tmp_path / name for name in ("a_stageii.npz", "male_stagei.npz", "shape.npz")]
    for file in files:
        file.touch()
    assert motion_files([tmp_path]) == motion_files(files) == files[:1]
