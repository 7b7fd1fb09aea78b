"""The filter between tool output and a terminal."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.cli.terminal import Filter

HARMLESS = [
    "\x1b[0m\x1b[01;34mfolder\x1b[0m\n",
    "\x1b[38;2;255;128;0m\x1b[4:3mwavy\x1b[m",
    "\x1b[?25l 10%\r\x1b[2K\x1b[1A\x1b[1G100%\x1b[?25h",
    "\x1b7\x1b[24;1H\x1b[J\x1b8\x1b[s\x1b[u\b\t\a",
    "café Û 猫 👩\u200d💻 می\u200cخواهم",
]
DROPPED = {
    "clipboard": "\x1b]52;c;aGk=\a",
    "clipboard query": "\x1b]52;c;?\x1b\\",
    "title": "\x1b]0;títle\a",
    "screen's title": "\x1bktitle\x1b\\",
    "colour query": "\x1b]11;?\a",
    "DCS": "\x1bP$qm\x1b\\",
    "APC": "\x1b_Ga=q;AAAA\x1b\\",
    "PM": "\x1b^x\x1b\\",
    "SOS": "\x1bXx\x1b\\",
    "C1": "\x9d0;title\x9c\x9b6n\x90$qm\x9c\x9a",
    "ENQ and DECID": "\x05\x1bZ",
    "reports": "\x1b[c\x1b[>c\x1b[5n\x1b[6n\x1b[?6n\x1b[x\x1b[>q\x1b[?25$p\x1b[?4m\x1b[?1;1S",
    "window": "\x1b[21t\x1b[8;1;1t\x1b[22;0t",
    "mouse, focus, paste": "\x1b[?1000h\x1b[?25;1003h\x1b[?1004h\x1b[?2004l\x1b[1;1;1;1;1T",
    "keyboard": "\x1b[>1u\x1b[?u\x1b[=1;1u\x1b[>4;2m\x1b=",
    "printer": "\x1b[5i",
    "character set": "\x1b(0\x0e\x1b%@\x1b G",
    "reset and scrollback": "\x1bc\x1b[3J\x1b[?1049h",
}


def shown(*pieces):
    filter = Filter()
    return "".join(map(filter.feed, pieces)) + filter.end()


@pytest.mark.parametrize("text", HARMLESS)
def test_colours_movement_and_text_pass(text):
    assert shown(text) == shown(*text) == text


@pytest.mark.parametrize("name", DROPPED)
def test_any_other_sequence_is_dropped_whole(name):
    text = f"a{DROPPED[name]}b"
    assert shown(text) == shown(*text) == "ab"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b]0;never ended\nnext", "0;never ended\nnext"),
        ("\x1bPthe last words", "the last words"),
        ("\x1b[6\x00n \x1b[\r6n", "n \r6n"),
        ("\x1b\x05]52;c;aGk=\a", "]52;c;aGk=\a"),
        ("\x1bPtmux;\x1b\x1b]52;c;aGk=\a\x1b\\", "tmux;"),
        ("\x1b[8mhidden\x1b[?25l", "\x1b[8mhidden\x1b[?25l\x1b[0m\x1b[?25h"),
    ],
)
def test_what_is_broken_or_left_open_hides_nothing(text, expected):
    assert shown(text) == shown(*text) == expected


@pytest.mark.parametrize("start", ["\x1b]", "\x1b[", "\x1b"])
def test_a_sequence_without_end_is_not_held_without_end(start):
    filter = Filter()
    passed = filter.feed(start) + "".join(filter.feed("!" * 1000) for _ in range(100))
    assert set(passed) == {"!"}
    assert len(passed) > 95_000


PIECES = [*"\x1b\x1b[]P\\;?>0256mnhtcu \n\a\x00\x18\x9b\x9c\x9d", "\x1b[", "\x1b]", "1" * 4095]
WHOLE_AND_HARMLESS = re.compile(r"\x1b(\[[0-9;:]*[@A-MPSTXZ`adefmsu]|\[\?25[hl]|[78DEM])")


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES + HARMLESS + list(DROPPED.values())) | st.text(max_size=2)))
def test_no_write_holds_another_control_however_the_output_is_cut(pieces):
    filter = Filter()
    writes = [*map(filter.feed, pieces), filter.end()]
    for write in writes:
        assert not re.search(r"[\x00-\x06\x0e-\x1f\x7f-\x9f]", WHOLE_AND_HARMLESS.sub("", write))
    assert "".join(writes) == shown("".join(pieces))
