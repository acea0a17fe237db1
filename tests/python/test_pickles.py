"""A pickled pipeline keeps its meaning when defaults change."""

import pickle

import numpy as np
import opp
import pytest
from format_1 import CASES, PICKLES, RESULTS, pipeline_of, results_of


def opened(name):
    return pickle.loads(pickle.loads(PICKLES.read_bytes())[name])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("again", [False, True], ids=["as it is", "pickled again"])
def test_format_1_gives_the_results_of_the_release_that_wrote_it(name, again):
    pipeline = pickle.loads(pickle.dumps(opened(name))) if again else opened(name)
    with np.load(RESULTS) as stored:
        for i, result in enumerate(results_of(pipeline, CASES[name])):
            expected = stored[f"{name} {i}"]
            tolerance = 1e-5 if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance, strict=True)


def test_a_stage_that_is_added_to_an_old_pipeline_has_todays_defaults():
    pipeline = opened("normalize")
    pipeline.stage(opp.normalize, pipeline.input((1,), "uint8"), 0, 8)
    assert pickle.loads(pickle.dumps(pipeline))(np.zeros((9, 9, 3), np.uint8), np.uint8([4])).tolist() == [0.5]


def test_format_2_has_todays_defaults():
    pipeline = pipeline_of(CASES["normalize"])
    assert pipeline.__getstate__()["version"] == 2
    assert pickle.loads(pickle.dumps(pipeline))(np.uint8([[[24]]])).tolist() == [[[0.5]]]


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="format 3, which needs a later OPP"):
        opp.Pipeline().__setstate__({"version": 3})
