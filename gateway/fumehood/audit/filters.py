import posixpath
import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from fumehood_audit.query import Query, words
from fumehood_sandbox import HOME, is_in_home, normalise

from .times import parse_time

Text = Annotated[str | None, Field(min_length=1, max_length=4000)]


class Span(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: Text = None
    until: Text = None

    @field_validator("since", "until")
    @classmethod
    def _read_time(cls, text: str | None, info: ValidationInfo) -> str | None:
        moment = text and parse_time(text, is_end=info.field_name == "until")
        if moment and moment < (since := info.data.get("since") or ""):
            raise ValueError(f"{moment[:19]}Z is before the range's start, {since[:19]}Z")
        return moment


class Filters(Span):
    """Which records. One must meet all that is given."""

    key: Text = None
    credential: Text = None
    session: Text = None
    task: Text = None
    event: Text = None
    tool: Text = None
    decision: Literal["allow", "deny", "approval"] | None = None
    status: (
        Literal["ok", "error", "timeout", "out_of_memory", "cancelled", "completed", "failed"]
        | None
    ) = None
    host: Text = None
    secret: Text = None
    path: Text = None
    label: Annotated[list[Annotated[str, Field(pattern="=")]], Field(max_length=32)] = []
    words: Text = None

    @field_validator("words")
    @classmethod
    def _have_a_word(cls, text: str | None) -> str | None:
        if text and not words(text):
            raise ValueError("give at least one letter or digit; punctuation is not searched")
        return text

    @field_validator("label")
    @classmethod
    def _have_one_value_each(cls, labels: list[str]) -> list[str]:
        if len({label.partition("=")[0] for label in labels}) < len(set(labels)):
            raise ValueError("a task has one value for each label; search for one at a time")
        return labels

    def query(self) -> Query:
        plain = (
            "key",
            "credential",
            "session",
            "task",
            "event",
            "tool",
            "decision",
            "status",
            "secret",
        )
        values = {name: getattr(self, name) for name in plain}
        values["host"] = self.host and self.host.lower().rstrip(".")
        values["path"] = self.path and _as_recorded(self.path)
        facets = [(name, value) for name, value in values.items() if value]
        facets += [("label", label) for label in self.label]
        return Query(facets, self.words or "", self.since or "", self.until or Query.until)

    def given(self) -> dict[str, object]:
        return self.model_dump(include=set(Filters.model_fields), exclude_defaults=True)


def _as_recorded(path: str) -> str:
    """A path in HOME is recorded as an absolute one, and a path in the workspace as relative."""
    absolute = posixpath.normpath(re.sub(r"^~(?=/|$)", HOME, path))
    return absolute if is_in_home(f"{absolute}/") else normalise(path)
