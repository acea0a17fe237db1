"""The benchmark of the drop-in notices a loss, and a missed target."""

from drop_in import report
from drop_in.program import Row, Table


def table_of(**microseconds):
    return Table("", {name: Row(time, 10, 0, 0) for name, time in microseconds.items()})


def test_a_row_has_lost_if_it_takes_over_a_tenth_longer():
    assert report.losers(table_of(a=109, b=111, c=50), table_of(a=100, b=100, c=100)) == ["b"]


def test_a_target_bounds_the_time_by_the_copys_or_by_npps():
    npp = table_of(add_8u_C1=1, add_8u_C3=1, canny_8u=100, label_8u32u=100)
    ours = table_of(add_8u_C1=10, add_8u_C3=12, canny_8u=40, label_8u32u=40)
    assert list(report.missed_targets(ours, npp)) == ["add_8u_C3", "label_8u32u"]
