import shutil
import subprocess

import pytest

from tests.sdk.both import Python, TypeScript
from tests.typescript import package


@pytest.fixture(scope="session", params=["python", "typescript"])
def sdk(request):
    return Python() if request.param == "python" else request.getfixturevalue("typescript")


@pytest.fixture(scope="session")
def typescript(needs, tmp_path_factory):
    needs(shutil.which("npm"), "Node 20 or later, with npm")
    package.build()
    command, pipe = ["node", package.HERE / "drive.mjs"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as node:
        yield TypeScript(node, tmp_path_factory.mktemp("typescript"))
