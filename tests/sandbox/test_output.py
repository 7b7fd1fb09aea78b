import re

from hypothesis import given
from hypothesis import strategies as st

from fumehood_sandbox import Capture, whole_characters

TEXT = st.text("a\né猫😀", max_size=60)


@given(TEXT, st.integers(8, 80), st.integers(1, 20))
def test_a_capture_keeps_head_and_tail_and_halves_no_character(text, limit, step):
    data, capture = text.encode(), Capture(limit)
    for start in range(0, len(data), step):
        capture.add(data[start : start + step])
    kept = capture.kept().decode()
    if not capture.truncated:
        assert kept == text
        return
    head, omitted, tail = re.split(r"\n\[\.\.\. (\d+) bytes omitted \.\.\.\]\n", kept)
    assert text.startswith(head)
    assert text.endswith(tail)
    assert limit - 8 < len((head + tail).encode()) == len(data) - int(omitted) <= limit


@given(st.lists(TEXT.map(str.encode) | st.binary(max_size=3)).map(b"".join), st.integers(0, 200))
def test_cutting_at_whole_characters_decodes_as_the_whole_does(data, place):
    cut = whole_characters(data[:place])
    halves = data[:cut].decode(errors="replace") + data[cut:].decode(errors="replace")
    assert halves == data.decode(errors="replace")
