"""The built-in tools. Each class is a tool's arguments, and its docstring is what a model reads."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from fumehood_sandbox import Work, WorkspaceError, normalise
from fumehood_sandbox.runner import urls

from ..egress.hosts import origin_in_url
from ..parsing import Strict, explain
from .tool import Arguments, Tool

Environment = Mapping[str, str]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it cannot hold a NUL character")
    return text


def _within_workspace(path: str) -> str:
    try:
        return normalise(path)
    except WorkspaceError as error:
        raise ValueError(error) from None


def _requestable(url: str) -> str:
    """The host is put in ASCII, so that a look-alike cannot mislead a rule or an approver."""
    if url != url.strip() or re.search(r"[\x00-\x1f\x7f]", url):
        raise ValueError("it cannot hold a control character, or end in a space")
    scheme, authority, _, _ = urls.split(urls.resolve(url))
    origin = origin_in_url(scheme, authority or "")
    if "%" not in (authority or ""):
        return url
    return re.sub(r"//[^/?#]*", f"//{origin.host_header}", url, count=1)


CText = Annotated[str, AfterValidator(_without_nul)]
WorkspacePath = Annotated[
    str, AfterValidator(_within_workspace), Field(description="Relative to /workspace")
]


class _Call(Strict):
    @abstractmethod
    def work(self, environment: Environment) -> Work: ...


class ShellCommand(_Call):
    """Run a bash command in /workspace."""

    command: CText
    stdin: str = ""

    def work(self, environment: Environment) -> Work:
        return Work("shell", self.command, self.stdin.encode(), environment)


class RunCommand(_Call):
    """Run a program with arguments in /workspace, without a shell."""

    argv: list[CText] = Field(min_length=1, description="The program, then its arguments")
    stdin: str = ""

    def work(self, environment: Environment) -> Work:
        return Work("exec", self.argv, self.stdin.encode(), environment)


class Python(_Call):
    """Run a Python script in /workspace. Print what you want to see."""

    code: str

    def work(self, environment: Environment) -> Work:
        return Work("python", self.code.encode(), environment=environment)


class FileRead(_Call):
    """Read a UTF-8 text file."""

    path: WorkspacePath

    def work(self, environment: Environment) -> Work:
        return Work("file_read", self.path)


class FileWrite(_Call):
    """Create or replace a text file, and any folders that lead to it."""

    path: WorkspacePath
    content: str

    def work(self, environment: Environment) -> Work:
        return Work("file_write", self.path, self.content.encode())


class FileList(_Call):
    """List a folder, one name a line. The names of folders end in a slash."""

    path: WorkspacePath = "."

    def work(self, environment: Environment) -> Work:
        return Work("file_list", self.path)


class NetworkRequest(_Call):
    """Make an HTTP request to an allowed host. In a header, $NAME stands for a granted secret."""

    url: Annotated[str, AfterValidator(_requestable)] = Field(pattern=r"^https?://")
    method: Annotated[str, AfterValidator(str.upper)] = "GET"
    headers: dict[str, str] = {}
    body: str = ""

    def work(self, environment: Environment) -> Work:
        return Work.fetch(vars(self) | {"body": self.body or None})


def _tool(name: str, call: type[_Call]) -> Tool:
    def parse(arguments: Arguments) -> Arguments:
        # Some models send null for an argument that they mean to leave out.
        given = {field: value for field, value in arguments.items() if value is not None}
        try:
            return call.model_validate(given).model_dump(exclude_unset=True)
        except ValidationError as error:
            raise ValueError(explain(call, error)) from None

    def work(arguments: Arguments, environment: Environment) -> Work:
        return call.model_construct(**arguments).work(environment)

    schema: dict[str, Any] = call.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    return Tool(name, schema.pop("description"), schema, parse, work)


BUILT_IN_TOOLS = [
    _tool("shell_command", ShellCommand),
    _tool("run_command", RunCommand),
    _tool("python", Python),
    _tool("file_read", FileRead),
    _tool("file_write", FileWrite),
    _tool("file_list", FileList),
    _tool("network_request", NetworkRequest),
]
