import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_audit import Signer, VerificationError, verify


@pytest.fixture(scope="module")
def intact(tmp_path_factory, write_log):
    directory = tmp_path_factory.mktemp("log")
    write_log(directory, 20, segment_bytes=1000)
    return directory


@pytest.fixture
def log(intact, tmp_path):
    return shutil.copytree(intact, tmp_path / "log")


def segments(directory):
    return sorted(directory.glob("*.jsonl"))


def test_segments_verify_as_one_log(log, signer):
    assert len(segments(log)) > 2
    assert verify(log).verifier == signer.verifier
    assert verify(log, signer.verifier).checkpoint.size == 21


@st.composite
def damage(draw, data):
    lines = data.splitlines(keepends=True)
    place, line = draw(st.integers(0, len(data) - 1)), draw(st.integers(0, len(lines) - 1))
    changed = bytes([data[place] ^ draw(st.integers(1, 255))])
    options = [
        data[:place] + changed + data[place + 1 :],
        data[:place] + data[place + 1 :],
        data[:place],
        data + draw(st.binary(min_size=1)),
        data + lines[line],
        b"".join(lines[:line] + lines[line + 1 :]),
        b"".join([*lines[1:], lines[0]]),
    ]
    return draw(st.sampled_from([option for option in options if option != data]))


@given(st.data())
def test_any_damage_is_caught(intact, signer, data):
    path = data.draw(st.sampled_from([*segments(intact), intact / "checkpoint"]))
    before = path.read_bytes()
    path.write_bytes(data.draw(damage(before)))
    try:
        for key in (signer.verifier, None):
            with pytest.raises(VerificationError):
                verify(intact, key)
    finally:
        path.write_bytes(before)


def test_every_single_byte_counts(tmp_path, signer, write_log):
    write_log(tmp_path, 2)
    for path in (*segments(tmp_path), tmp_path / "checkpoint"):
        data = path.read_bytes()
        for place, byte in enumerate(data):
            for rest in (bytes([byte ^ 1]) + data[place + 1 :], data[place + 1 :], b""):
                path.write_bytes(data[:place] + rest)
                with pytest.raises(VerificationError):
                    verify(tmp_path, signer.verifier)
        path.write_bytes(data)


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        (
            lambda lines: [lines[0], lines[1].replace(b"note", b"nope"), *lines[2:]],
            ":2: .* changed",
        ),
        (lambda lines: [lines[0], *lines[2:]], r":2: record \d+ should be here"),
        (lambda lines: [*lines[:-1], lines[-1][:-1]], "is cut short"),
    ],
)
def test_a_fault_is_named_by_file_and_line(log, edit, finding):
    path = segments(log)[1]
    path.write_bytes(b"".join(edit(path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(VerificationError, match=f"{path.name}.*{finding}"):
        verify(log)


@pytest.mark.parametrize("which", [0, 1, -1])
def test_a_missing_segment_is_caught(log, signer, which):
    segments(log)[which].unlink()
    with pytest.raises(VerificationError, match="missing"):
        verify(log, signer.verifier)


def test_the_tree_file_is_not_needed_and_not_trusted(log):
    (log / "tree").write_bytes(b"x" * 5000)
    assert verify(log).checkpoint.size == 21
    path = segments(log)[1]
    path.write_bytes(path.read_bytes().replace(b"note", b"nope"))
    with pytest.raises(VerificationError, match="a record was changed"):
        verify(log)


def test_a_pinned_key_catches_a_log_that_was_replaced(log):
    with pytest.raises(VerificationError, match="not signed by"):
        verify(log, Signer(bytes(32)).verifier)


def test_a_receipt_or_checkpoint_catches_a_rollback_and_a_rewrite(log, intact, write_log, tmp_path):
    receipt, note = write_log(log, 3)[-1], (log / "checkpoint").read_text()
    rewritten = shutil.copytree(intact, tmp_path / "rewritten")
    write_log(rewritten, 5, "another history")
    write_log(log, 2)
    for kept in ({"receipts": [receipt]}, {"checkpoints": [note]}):
        verify(log, **kept)
        with pytest.raises(VerificationError, match="rolled back"):
            verify(intact, **kept)
        with pytest.raises(VerificationError, match="rewritten"):
            verify(rewritten, **kept)


def test_a_receipt_for_another_record_is_refused(log, write_log):
    receipt = write_log(log, 1)[0]
    with pytest.raises(VerificationError, match="the receipt"):
        verify(log, receipts=[replace(receipt, record=receipt.record.replace("note", "nope"))])
