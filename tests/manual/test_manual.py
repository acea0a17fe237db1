"""The gallery is complete and current, and the pages' links work in a checkout."""

import re

import numpy as np
import opp
import pytest
from manual import gallery
from manual.pages import CHECKOUT, PAGES


def test_the_gallery_is_current():
    assert (CHECKOUT / "docs/gallery.md").read_text() == gallery.page(), "run ./dev docs"


def test_the_gallery_runs_every_operation():
    calls = [call for rows in gallery.families().values() for call, _ in rows]
    assert all(np.size(gallery.result_of(call)) > 0 for call in calls)
    others = {"Margin", "Pipeline", "Placeholder", "each", "fuse", "info", "set_cpu_instruction_set", "set_cpu_threads"}
    assert set(opp.__all__) - set(map(gallery.name_in, calls)) == others


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub("(?s:```.*?```)|`.*?`", "", page.read_text())
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
