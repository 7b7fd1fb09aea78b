"""What the pages make of any text, and of any numbers."""

import re
from html import unescape

from hypothesis import given
from hypothesis import strategies as st

from fumehood.console import charts, visible
from fumehood.console.rendering import render, url

HIDDEN = "\x00\x1b\r\x7f\x85\u00ad\u200b\u2028\u202e\u2066\u3164\ufe0f\ud800\U000e0041"
texts = st.lists(st.sampled_from([*HIDDEN, *"<>&\"'\\ \n\tx猫é"])).map("".join)


@given(texts)
def test_marked_text_hides_nothing_and_loses_nothing(text):
    html = str(visible.marked(text))
    assert not set(html) & set(HIDDEN)
    pieces = re.split("<mark>(.*?)</mark>", html)
    assert not set("".join(pieces)) & set("<>\"'")
    pieces[::2] = map(unescape, pieces[::2])
    pieces[1::2] = (piece.encode().decode("unicode_escape") for piece in pieces[1::2])
    assert "".join(pieces) == text


@given(texts)
def test_a_value_in_a_template_is_made_visible_unasked(text):
    html = render("model_check", {"reply": {"model": f"[{text}]", "duration_ms": 1}})
    assert not set(html[html.index("[") : html.index("]")]) & set(f"{HIDDEN}<>\"'\n")


def test_a_name_stays_one_part_of_an_address():
    assert (
        url("tasks", "a/b?c", step=0, key="x&y", no=None)
        == "/console/tasks/a%2Fb%3Fc?step=0&key=x%26y"
    )


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=60))
def test_a_bar_is_as_high_as_its_share_of_the_axis(values):
    chart = charts.bars({"a": values}, str)
    heights = [-float(height) for height in re.findall(r"v(-[\d.]+)", chart.paths["a"])]
    top = float(chart.levels[0])
    assert max(values) <= top <= max(max(values), 1) * 2
    for height, value in zip(heights, filter(None, values), strict=True):
        assert abs(height - max(value / top * 100, 1)) < 0.01
