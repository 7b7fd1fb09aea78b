"""`file_read` gives a file's text exactly, or says why it cannot."""

import pytest

from tests.harness.gateway import calls


def read(gateway, expression):
    write = ("python", {"code": f"open('f', 'wb').write({expression})"})
    return gateway.result(calls(write, ("file_read", {"path": "f"})))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (r"b'a\ncaf\xe9\n'", "not UTF-8: line 2 has the byte 0xE9"),
        (r"'猫\n'.encode() * 300_000 + b'\xff'", "not UTF-8: line 300001 has the byte 0xFF"),
        ("'猫'.encode()[:2]", "not UTF-8: line 1 has the byte 0xE7"),
        ("'猫'.encode('utf-16')", "iconv -f UTF-16 -t UTF-8"),
        ("'猫'.encode('utf-32')", "iconv -f UTF-32 -t UTF-8"),
        (r"b'a' * 300_000 + b'\0'", "binary"),
    ],
)
def test_a_file_that_is_not_utf8_text_is_named_and_not_shown(gateway, expression, words):
    result = read(gateway, expression)
    assert (result["status"], result["stdout"]) == ("error", "")
    assert words in result["result"]


def test_a_character_may_lie_across_two_reads(gateway):
    assert read(gateway, "'猫'.encode() * 90_000")["stdout"] == "猫" * 90_000


def test_a_byte_order_mark_and_line_ends_survive_a_read_and_a_write(gateway):
    data = "\ufeffa\r\nb\rc\n\ufffd".encode()
    write = ("file_write", {"path": "f", "content": read(gateway, repr(data))["result"]})
    check = ("python", {"code": "print(open('f', 'rb').read())"})
    assert gateway.result(calls(write, check))["stdout"] == f"{data}\n"
