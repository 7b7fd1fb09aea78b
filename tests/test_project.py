"""What the docs and the list of guards say of the code is still so."""

import re
from pathlib import Path

from fumehood.parsing import field_names
from fumehood.settings import Settings
from tests.guards import GUARDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
TESTS = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))


def test_each_listed_guard_and_its_test_exist():
    for file, guard, _, test in GUARDS:
        assert guard in (ROOT / file).read_text(), file
        assert re.search(rf"def test_\w*{test}", TESTS), test


def test_each_link_and_each_test_that_a_page_names_exists():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
        for name in re.findall(r"`(test_\w+)`", page.read_text()):
            assert f"def {name}(" in TESTS, name


def test_each_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    for name in field_names(Settings):
        assert "." not in name or f".{name.partition('.')[2]}" in page, name
