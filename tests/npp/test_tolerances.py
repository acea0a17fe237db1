"""The replay tolerates a level only in some families, and only if their errors go both ways."""

import numpy as np
import pytest
from recorded_calls.player import Player
from recorded_calls.recording import read_calls
from recorded_calls.verdicts import judge


@pytest.mark.parametrize(
    ("key", "errors", "verdict"),
    [
        (("nppiFilterSharpenBorder_8u_C1R", "second"), [0] * 100 + [1], "differs"),
        (("nppiResize_8u_C1R", "ties, filter 2"), [0] * 18 + [1, -1], "close"),
        (("nppiResize_8u_C1R", "ties, filter 2"), [0] * 18 + [-1, -1], "differs"),
    ],
)
def test_errors_of_one_level(libraries, key, errors, verdict):
    call = next(call for call in read_calls() if call.key == key)
    index = int(*call.changes)

    class Spoiler(Player):
        def play(self, call):
            outcome = super().play(call)
            after = outcome.after[index]
            written = (after != outcome.before[index]) & (after > 0) & (after < 255)
            after[written] = after[written] + np.resize(errors, written.sum())
            return outcome

    assert judge(Player(libraries, np), call) == "same"
    assert judge(Spoiler(libraries, np), call) == verdict
