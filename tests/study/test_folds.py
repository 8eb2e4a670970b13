import numpy as np

from cohortpath.study.folds import Validation

SUBJECTS = [f"s{number}" for number in range(53)]


def test_the_split_is_balanced_seeded_and_blind_to_row_order():
    folds = Validation(folds=5).assign(SUBJECTS, seed=1)
    assert sorted(np.bincount(folds)) == [10, 10, 11, 11, 11]
    assert (Validation(folds=5).assign(SUBJECTS[::-1], seed=1)[::-1] == folds).all()
    assert (Validation(folds=5).assign(SUBJECTS, seed=2) != folds).any()


def test_file_order_is_the_subjects_number_modulo_the_folds():
    folds = Validation(folds=3, split="file-order").assign(["z", "a", "m", "b", "y"], seed=9)
    assert folds.tolist() == [0, 1, 2, 0, 1]
