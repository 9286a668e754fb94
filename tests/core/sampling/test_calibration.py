from functools import partial

import pytest

from benchmarks import calibration


@pytest.mark.parametrize("name", ["logistic", "poisson", "lasso"])
def test_the_truth_ranks_uniformly_among_the_draws(name):
    shares = calibration.ranks(calibration.MODELS[name], 30, seed=1)
    assert calibration.p_value(shares) > calibration.FALSE_ALARMS


def test_calibration_catches_a_wrong_posterior():
    wrong = partial(calibration.glm, "logistic", sd=2.5, assumed_sd=0.5)
    assert calibration.p_value(calibration.ranks(wrong, 30, seed=1)) < calibration.FALSE_ALARMS
