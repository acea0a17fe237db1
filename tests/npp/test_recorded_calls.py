"""Each call that was recorded on NVIDIA's NPP gives the same here, or is on the list of differences with a reason."""

from collections import Counter

import numpy as np
import pytest
from every_function import LIBRARIES
from recorded_calls import differences
from recorded_calls.player import Player
from recorded_calls.recorder import plan_call, record
from recorded_calls.recording import read_calls, write_calls
from recorded_calls.verdicts import judge

UPDATE = "See 'Updating the list' in tests/npp/recorded_calls/README.md."


@pytest.mark.parametrize(
    ("release", "names"),
    [*(("13.0", [name]) for name in LIBRARIES if name != "nppisu"), ("12", LIBRARIES), ("13.2", LIBRARIES)],
    ids=lambda value: value if isinstance(value, str) else "all" if len(value) > 1 else value[0],
)
def test_a_call_matches_or_is_listed(libraries_of, xp, release, names):
    player = Player(libraries_of(release), xp)
    verdicts = {call.key: judge(player, call) for call in read_calls() if call.lib in names and call.release == release}
    assert verdicts
    surprises = differences.surprises(verdicts, differences.read_differences())
    assert not surprises, "\n".join([*surprises, UPDATE])


def test_the_list_names_recorded_calls_once_each_and_gives_reasons():
    listed = differences.read_differences()
    assert not Counter(key for one in listed for key in one.keys) - Counter(call.key for call in read_calls())
    for one in listed:
        assert all((one.functions, one.npp, one.opp, one.why, one.keys)), f"{list(one.calls)} need a reason. {UPDATE}"
        assert one.verdict in ("differs", "status")


def test_the_page_of_differences_has_the_table_of_the_list():
    assert differences.PAGE.read_text() == differences.page_with(differences.read_differences()), UPDATE


def test_a_new_mismatch_and_a_new_match_are_both_noticed_and_updated():
    listed = [differences.Difference("`Add`", "wraps", "saturates", "differs", {"Add": ["a", "b"]})]
    verdicts = {("Add", "a"): "differs", ("Add", "b"): "close", ("Add", "c"): "differs", ("Add", "d"): "same"}
    assert differences.surprises(verdicts, listed) == [
        "Add, b: close, but it is listed as differs",
        "Add, c: differs, but it is not listed",
    ]
    updated = differences.updated(listed, verdicts)
    assert [(one.npp, one.calls) for one in updated] == [("wraps", {"Add": ["a"]}), ("", {"Add": ["c"]})]


@pytest.mark.parametrize(("place", "verdict"), [("pixel", "differs"), ("padding", "differs"), ("gap", "stray")])
def test_one_wrong_byte_is_noticed(libraries, place, verdict):
    call = next(call for call in read_calls() if call.key == ("nppiAdd_8u_C1RSfs", "variant 0"))
    _, _, index, offset = next(argument for argument in call.args if argument[0] == "pDst")

    class Spoiler(Player):
        def function(self, call):
            def spoiled(*arguments):
                status = Player.function(self, call)(*arguments)
                arena = self.arenas["device"]
                region = arena.regions[index]
                arena.bytes[{"pixel": region.offset + offset, "padding": region.offset, "gap": region.end}[place]] ^= 1
                return status

            return spoiled

    assert judge(Player(libraries, np), call) == "same"
    assert judge(Spoiler(libraries, np), call) == verdict


def test_a_planned_call_is_recorded_with_its_arguments_and_results(libraries, tmp_path):
    plan = plan_call("nppiAddC_8u_C1RSfs", "by hand", size=(2, 1), pSrc=[[10, 250]], nConstant=20, nScaleFactor=0)
    player = Player(libraries, np)
    write_calls(tmp_path / "calls.xz", [record(player, "13.0", plan)])
    (call,) = read_calls(tmp_path / "calls.xz")
    written = call.expected_bytes(1, np.full(call.buffers[1]["count"], 0xA5, np.uint8))
    assert written[written != 0xA5].tolist() == [30, 255]
    assert judge(player, call) == "same"
