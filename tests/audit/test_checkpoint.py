import pytest

from fumehood_audit import Signer, VerificationError, Verifier


def test_a_checkpoint_opens_with_the_printed_key(signer):
    signed = signer.sign(7, bytes(32))
    assert Verifier.parse(f" {signer.verifier}\r\n").open(signed.note) == signed


def test_another_key_does_not_open_it(signer):
    with pytest.raises(VerificationError, match="not signed by"):
        Signer(bytes(32)).verifier.open(signer.sign(7, bytes(32)).note)


def test_no_character_can_be_changed(signer):
    note = signer.sign(7, bytes(range(32))).note
    for place, character in enumerate(note):
        for other in {chr(ord(character) ^ 1), chr(ord(character) + 1), ""}:
            with pytest.raises(VerificationError):
                signer.verifier.open(note[:place] + other + note[place + 1 :])


def test_a_witness_may_add_its_signature(signer):
    note = signer.sign(7, bytes(32)).note + "— witness.test AAAAAAAA\n"
    assert signer.verifier.open(note).size == 7


@pytest.mark.parametrize("text", ["", "name", "name+00000000+" + "A" * 44])
def test_what_is_not_a_key_says_how_to_get_one(text):
    with pytest.raises(VerificationError, match="fumehood audit key"):
        Verifier.parse(text)
