"""A changed checkpoint, receipt or bundle is refused in words, or still says what was signed."""

import asyncio
import json
from contextlib import suppress
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.cli import verify
from fumehood_audit import GATEWAY, Log, Receipt, Signer, VerificationError, Verifier, bundle
from tests.fuzz.mutation import mutated, with_one_change

SIGNER = Signer(bytes(32))
KEY = SIGNER.verifier


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    async def write():
        log = Log(tmp_path_factory.mktemp("log"), SIGNER)
        await log.start()
        earlier = log.checkpoint
        entries = [log.append("note", GATEWAY, {"text": "猫"}) for _ in range(4)]
        await log.commit()
        view = log.view()
        records = [bundle.record(view, entry) for entry in entries[1:3]]
        lines = [bundle.header(view, KEY, [earlier.size]), *records, bundle.footer(2)]
        receipt = view.receipt(entries[1])
        await log.close()
        return SimpleNamespace(now=log.checkpoint, earlier=earlier, receipt=receipt, lines=lines)

    return asyncio.run(write())


def changed_text(text):
    return mutated(text.encode()).map(lambda data: data.decode(errors="surrogateescape"))


@given(mutated(str(KEY).encode()))
def test_a_changed_verifier_key(data):
    with suppress(VerificationError):
        assert Verifier.parse(data.decode(errors="replace")) == KEY


@given(data=st.data())
def test_a_changed_checkpoint(signed, data):
    with suppress(VerificationError):
        opened = KEY.open(data.draw(changed_text(signed.now.note)))
        assert (opened.size, opened.root) == (signed.now.size, signed.now.root)


@given(data=st.data(), part=st.sampled_from(["record", "proof"]))
def test_a_changed_receipt(signed, data, part):
    fields = asdict(signed.receipt)
    receipt = Receipt(**fields | {part: data.draw(changed_text(fields[part]))})
    with suppress(VerificationError):
        assert (receipt.check(KEY).root, receipt.record) == (signed.now.root, fields["record"])


@given(data=st.data(), key=st.sampled_from([KEY, None]))
def test_a_changed_bundle(signed, data, key):
    rows = with_one_change([json.loads(line) for line in signed.lines])
    by_field = rows.map(
        lambda rows: (
            [json.dumps(row).encode() for row in rows or ()] if isinstance(rows, list) else []
        )
    )
    lines = data.draw(by_field | mutated(b"".join(signed.lines)).map(bytes.splitlines))
    with suppress(VerificationError):
        verified, count = bundle.verify_bundle(lines, key, checkpoints=[signed.earlier.note])
        assert (verified.checkpoint.root, count) == (signed.now.root, 2)


def test_a_file_that_is_named_like_the_key_does_not_replace_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (planted := tmp_path / str(KEY)).parent.mkdir(parents=True)
    planted.write_text(str(Signer(b"x" * 32).verifier))
    assert verify._read_key(str(KEY)) == KEY
