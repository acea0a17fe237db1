"""Each row of docs/names.md has two calls that agree as well as it says."""

import re

import cv2
import numpy as np
import opp
import pytest
from manual.pages import CHECKOUT, blocks
from scipy import ndimage

PAGE = CHECKOUT / "docs/names.md"
CONVENTIONS, _, TABLES = PAGE.read_text(encoding="utf-8").partition("## The images in the tables")


def rows_of(text):
    """The cells of the rows that have a call of OPP, or the name of one of its borders, in their second column."""
    return [[cell.strip(" `") for cell in row.split("|")] for row in re.findall(r'^\|([^|]*\| `["o].*)\|', text, re.M)]


@pytest.fixture(scope="module")
def names():
    pytest.importorskip("torchvision")
    made = {}
    exec(blocks(PAGE)[0].code, made)
    return made


@pytest.mark.parametrize("row", rows_of(TABLES), ids=lambda row: row[0].partition("(")[0])
def test_both_calls_agree(row, names):
    theirs, ours = (np.asarray(eval(call, names)).astype(np.float64) for call in row[:2])
    limit, inside = re.fullmatch(r"(?:equal|within (\S+))( inside)?", row[2]).groups()
    assert ours.shape == theirs.shape
    assert theirs.any()
    difference = np.abs(ours - theirs)
    assert (difference[8:-8, 8:-8] if inside else difference).max() <= float(limit or 0)


def test_no_row_is_passed_over():
    assert len(rows_of(TABLES)) == len(re.findall(r"^\|", TABLES, re.M)) - 2 * TABLES.count("|---|---|---|---|")


@pytest.mark.parametrize("row", rows_of(CONVENTIONS), ids=lambda row: row[1])
def test_the_names_of_a_border_mean_the_same(row):
    shown, border, opencv, scipy, numpy = (cell.strip('"') for cell in row)
    pixels = np.uint8([[1, 2, 3]])
    expected = [" abc".index(letter) for letter in shown.split()] if shown != "a constant" else [0, 0]
    assert opp.pad(pixels, left=2, border=border)[0, :2].tolist() == expected
    assert cv2.copyMakeBorder(pixels, 0, 0, 2, 0, getattr(cv2, opencv))[0, :2].tolist() == expected
    assert ndimage.correlate(pixels, [[1, 0, 0, 0, 0]], mode=scipy)[0, :2].tolist() == expected
    assert np.pad(pixels[0], (2, 0), numpy)[:2].tolist() == expected
