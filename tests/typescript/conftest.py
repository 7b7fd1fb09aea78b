import shutil

import pytest

from tests.typescript import package


@pytest.fixture(scope="session", autouse=True)
def _built(needs):
    needs(shutil.which("npm"), "Node 20 or later, with npm")
    package.build()
