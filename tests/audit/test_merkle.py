from hashlib import sha256

import pytest

from fumehood_audit import VerificationError
from fumehood_audit.merkle import (
    Frontier,
    check_consistency,
    check_inclusion,
    leaf_hash,
    prove_consistency,
    prove_inclusion,
)
from fumehood_audit.tree import TreeFile

LINES = [b"line %d" % number for number in range(35)]


def root_by_definition(lines):
    if len(lines) < 2:
        return sha256(b"".join(b"\x00" + line for line in lines)).digest()
    split = max(2**power for power in range(10) if 2**power < len(lines))
    halves = root_by_definition(lines[:split]) + root_by_definition(lines[split:])
    return sha256(b"\x01" + halves).digest()


@pytest.fixture
def nodes(tmp_path):
    tree = TreeFile(tmp_path / "tree")
    tree.rebuild(LINES)
    yield tree.node
    tree.close()


def test_every_root_is_the_one_that_rfc_6962_defines(nodes):
    for size in range(len(LINES) + 1):
        assert Frontier.load(nodes, 0, size).root() == root_by_definition(LINES[:size])


def test_a_proof_holds_and_fails_with_any_part_changed(nodes):
    for size in range(1, len(LINES) + 1):
        root = root_by_definition(LINES[:size])
        for index in range(size):
            leaf, proof = leaf_hash(LINES[index]), prove_inclusion(nodes, index, size)
            check_inclusion(leaf, index, size, proof, root)
            broken = [[*proof[:n], bytes(32), *proof[n + 1 :]] for n in range(len(proof) + 1)]
            attempts = [(leaf, index, wrong) for wrong in broken]
            attempts += [(leaf_hash(b"other"), index, proof), (leaf, index + 1, proof)]
            for wrong_leaf, wrong_index, wrong_proof in attempts:
                with pytest.raises(VerificationError):
                    check_inclusion(wrong_leaf, wrong_index, size, wrong_proof, root)


def test_a_consistency_proof_holds_and_fails_with_any_part_changed(nodes):
    roots = [root_by_definition(LINES[:size]) for size in range(len(LINES) + 1)]
    for size in range(1, len(LINES) + 1):
        for old in range(1, size + 1):
            proof = prove_consistency(nodes, old, size)
            check_consistency(old, roots[old], size, roots[size], proof)
            broken = [[*proof[:n], bytes(32), *proof[n + 1 :]] for n in range(len(proof) + 1)]
            attempts = [(roots[old], roots[size], wrong) for wrong in broken]
            attempts += [(bytes(32), roots[size], proof), (roots[old], bytes(32), proof)]
            for old_root, root, wrong_proof in attempts:
                with pytest.raises(VerificationError):
                    check_consistency(old, old_root, size, root, wrong_proof)
