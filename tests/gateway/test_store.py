import os
import time

import pytest

from fumehood.errors import GatewayError, StartError
from fumehood.store import manifests
from fumehood.store.contents import Contents
from fumehood.store.database import Database
from fumehood.store.retention import collect_garbage
from fumehood.store.sessions import SessionTable
from fumehood.workspaces import artifacts
from fumehood_sandbox import Entry, Workspace

pytestmark = pytest.mark.anyio

LARGE = os.urandom(3 << 20)


@pytest.fixture
def database(tmp_path):
    opened = Database(tmp_path)
    yield opened
    opened.close()


async def store_workspace(contents, files):
    async def chunks(data):
        yield data

    entries = {
        path: Entry("file", 0o644, len(data), 1, await contents.write(chunks(data)))
        for path, data in files.items()
    }
    return manifests.save(contents, Workspace().updated(entries))


def files_of(contents, digest):
    entries = manifests.load(contents, digest).entries
    return {path: contents.get(e.reference) for path, e in entries.items() if e.kind == "file"}


def used(database):
    return database.sql.execute("SELECT sum(bytes) FROM usage").fetchone()[0]


async def test_a_change_to_one_file_stores_little(database):
    contents, files = Contents(database, "a"), {f"d/{n}": b"%d" % n for n in range(5000)}
    await store_workspace(contents, files)
    before = used(database)
    digest = await store_workspace(contents, files := files | {"d/77": b"new"})
    assert used(database) - before < 100_000
    assert files_of(contents, digest) == files


async def test_a_digest_opens_nothing_of_another_key(database):
    digest = await store_workspace(Contents(database, "a"), {"f": b"private"})
    with pytest.raises(GatewayError, match="not stored"):
        Contents(database, "b").get(digest)


async def test_old_content_goes_unless_a_workspace_that_stays_holds_it(database):
    contents, in_session = Contents(database, "a"), {"s": b"in a session", "big": LARGE}
    await SessionTable(database).save("a", "s", head := await store_workspace(contents, in_session))
    dropped = await store_workspace(contents, {"x": LARGE[1:]})
    recent = await store_workspace(contents, {"old file": b"in a recent step"})
    with database.transaction() as sql:
        sql.execute("UPDATE contents SET used = 0 WHERE digest != ?", [recent])

    await collect_garbage(database, time.time() - 100)
    assert files_of(contents, head) == in_session
    assert files_of(contents, recent) == {"old file": b"in a recent step"}
    assert not contents.is_manifest(dropped)
    assert len(list(database.files.iterdir())) == 1

    for _ in range(2):
        await collect_garbage(database, time.time() + 100)
    assert (used(database), list(database.files.iterdir())) == (0, [])


async def test_a_file_that_a_crash_left_without_a_row_goes_when_it_is_old(database):
    async def chunks():
        yield LARGE

    await Contents(database, "a.b").write(chunks())  # and never flushed
    for cutoff, left in ((-100, 1), (100, 0)):
        await collect_garbage(database, time.time() + cutoff)
        assert len(list(database.files.iterdir())) == left


def test_a_store_from_a_later_release_is_left_alone(database, tmp_path):
    database.sql.execute("PRAGMA user_version = 99")
    with pytest.raises(StartError, match="upgrade"):
        Database(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.xml", ["a.xml"]),
        ("**/*.xml", ["a.xml", "r/b.xml", "r/s/c.xml"]),
        ("r/**", ["r/b.xml", "r/s/c.xml"]),
        ("./r/s/", ["r/s/c.xml"]),
        ("/workspace/r/?.xml", ["r/b.xml"]),
        ("*a" * 100 + "b", []),
    ],
)
def test_artifact_patterns(pattern, found):
    paths = ["a.xml", "r/b.xml", "r/s/c.xml", "a" * 250]
    workspace = Workspace().updated(dict.fromkeys(paths, Entry("file", 0o644)))
    assert [path for path in artifacts.select(workspace, [pattern]) if path in paths] == found
