import json
from base64 import b64decode, b64encode
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from fumehood_secrets import Mask

VALUE = 'dummy/va+lue "0123456789'
ECHOES = [VALUE, json.dumps(VALUE)[1:-1], quote(VALUE, safe=""), quote_plus(VALUE)]


def stream(mask, data, step):
    return [mask.feed(data[n : n + step]) for n in range(0, len(data), step)] + [mask.finish()]


@given(st.sampled_from(ECHOES), st.text("ab\n"), st.integers(1, 50))
def test_an_echo_is_masked_however_it_is_split(echo, around, step):
    masked = b"".join(stream(Mask([VALUE]), f"{around}{echo}{around}".encode(), step))
    assert masked.decode() == around + "*" * len(echo) + around


@given(st.text("user:", max_size=5))
def test_base64_is_masked_at_any_offset(before):
    masked = Mask([VALUE]).whole(b64encode(f"{before}{VALUE}!".encode()))
    assert b"va+lue" not in b64decode(masked.replace(b"*", b"A"))


def test_a_secret_that_begins_another_is_masked_whole():
    assert b"".join(stream(Mask(["abcdef", "abcdefXYZ"]), b"-abcdefXYZ-", 1)) == b"-*********-"


@given(st.integers(0, len(VALUE)), st.integers(1, 40))
def test_what_is_held_back_does_not_depend_on_the_secret(guessed, step):
    data = ("x" * 200 + VALUE[:guessed]).encode()
    sizes = [
        list(map(len, stream(Mask([value]), data, step))) for value in (VALUE, "y" * len(VALUE))
    ]
    assert sizes[0] == sizes[1]
