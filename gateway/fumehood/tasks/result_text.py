"""The text that a model sees of a call."""

from ..text import keep_ends
from .events import ToolResult

_CHARACTERS_PER_STREAM = 20_000


def result_text(result: ToolResult) -> str:
    parts = [keep_ends(result["stdout"], _CHARACTERS_PER_STREAM)]
    if result["stderr"]:
        parts.append(f"[stderr]\n{keep_ends(result['stderr'], _CHARACTERS_PER_STREAM)}")
    parts += [
        f"[{stream} is not UTF-8 text. Each \ufffd stands for bytes that could not be shown, so do "
        "not write this text back]"
        for stream in result.get("not_utf8", ())
    ]
    if result["reason"]:
        parts.append(f"[{result['status']}: {result['reason']}]")
    elif result["exit_code"]:
        parts.append(f"[exit code {result['exit_code']}]")
    parts += [f"[a request was refused: {each['reason']}]" for each in result["refused"][:5]]
    skipped = [change for change in result["changes"] if change["change"] == "skipped"]
    parts += [f"[{change['path']} was not kept: {change['reason']}]" for change in skipped[:5]]
    *earlier, last = [part for part in parts if part] or [""]
    return "".join(part.removesuffix("\n") + "\n" for part in earlier) + last
