"""What tool output may do to a terminal: set colours, move the cursor, and erase the screen.

A control sequence is written only whole, and only if it is listed here. So the terminal is never
left inside one, and no later write, from either stream, can complete one that is not listed.
"""

import re

_LONGEST_SEQUENCE = 4096
_RESET_STYLE, _HIDE_CURSOR, _SHOW_CURSOR = "\x1b[0m", "\x1b[?25l", "\x1b[?25h"

_STYLE = r"\x1b\[[0-9;:]{0,256}m"
_ALLOWED = rf"""
    [\a\b\t\n\v\f\r]
  | {_STYLE}
  | \x1b\[[0-9]{{0,4}}[A-GIZ`ade]           # move the cursor
  | \x1b\[[0-9]{{0,4}}(?:;[0-9]{{0,4}})?[Hf]  # place it
  | \x1b\[[su] | \x1b[78DEM]                # save it, restore it, or move it by a line
  | \x1b\[\?25[hl]                          # show or hide it
  | \x1b\[[0-2]?[JK]                        # erase; 3J would erase the scrollback too
  | \x1b\[[0-9]{{0,4}}[@LMPSTX]             # insert, delete or scroll
"""

# These parts find where a sequence ends, so that what is dropped leaves no litter. Safety does not
# rest on them: without its first character, a sequence is just text.
_UP_TO_LONGEST = f"{{0,{_LONGEST_SEQUENCE}}}+"
_CSI = rf"(?:\x1b\[|\x9b)[ -?]{_UP_TO_LONGEST}"
_STRING_START = r"(?:\x1b[\]PX^_k]|[\x90\x98\x9d-\x9f])"  # OSC, DCS, SOS, PM, APC, screen's title
_STRING = rf"{_STRING_START}[^\x00-\x1f\x7f-\x9f]{_UP_TO_LONGEST}"
_ESCAPE = rf"\x1b[ -/]{_UP_TO_LONGEST}"

# A string that no terminator ends loses just its start, so that it cannot swallow later output.
_DROPPED = re.compile(
    rf"""
    (?=[\x00-\x1f\x7f-\x9f]) (?!{_ALLOWED})
    (?: {_CSI}[@-~]? | {_STRING}(?:\a|\x1b\\|\x9c) | {_ESCAPE}[0-~]? | . )
    """,
    re.VERBOSE,
)
_UNFINISHED = re.compile(rf"(?:{_CSI}|{_STRING}\x1b?|{_ESCAPE})\Z")
_LAST_STYLE = re.compile(rf".*({_STYLE})", re.DOTALL)


class Filter:
    """Filters one stream, which may be cut into pieces anywhere."""

    def __init__(self) -> None:
        self._held = ""
        self._is_styled = False
        self._hides_cursor = False

    def feed(self, text: str) -> str:
        text = self._held + text
        unfinished = _UNFINISHED.search(text, max(0, len(text) - _LONGEST_SEQUENCE - 3))
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        shown = _DROPPED.sub("", text[:end])
        if style := _LAST_STYLE.match(shown):
            self._is_styled = bool(style[1].strip("\x1b[0m"))
        if _HIDE_CURSOR in shown or _SHOW_CURSOR in shown:
            self._hides_cursor = shown.rfind(_HIDE_CURSOR) > shown.rfind(_SHOW_CURSOR)
        return shown

    def end(self) -> str:
        """The rest, and what undoes a style or a hidden cursor, which would hide later messages."""
        rest = _DROPPED.sub("", self._held)
        return rest + _RESET_STYLE * self._is_styled + _SHOW_CURSOR * self._hides_cursor
