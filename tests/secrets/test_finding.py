from types import SimpleNamespace

import anyio
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fumehood.screening import Screen
from fumehood_secrets import Finder, Secret
from fumehood_secrets.masking import spellings

VALUE = "dummy-0123456789abcdef"
BLOCK = 64 << 10


def screen_for(**values):
    return Screen(SimpleNamespace(secrets={name: Secret(v) for name, v in values.items()}))


def test_a_value_is_found_at_every_offset_across_a_block_and_at_both_ends():
    finder, value = Finder({"T": Secret(VALUE[:16])}), VALUE[:16].encode()
    for before in (*range(17), *range(BLOCK - 24, BLOCK + 9)):
        for after in (0, 1, 9):
            assert any(finder.search(b" " * before + value + b" " * after))
            assert not any(finder.search(b" " * before + value[:-1] + b" " * after))


@given(st.text(min_size=16, max_size=40), st.text(max_size=20), st.data())
def test_each_spelling_of_any_value_is_found_and_masked(value, around, data):
    assume(value in Secret(value).unguessable_parts)
    spelling = data.draw(st.sampled_from(sorted(spellings(value)))).decode()
    text = around + spelling + around
    body = data.draw(st.sampled_from([{"a": [{"b": text}]}, {"a": {text: 1}}]))
    finding = anyio.run(screen_for(T=value, OTHER=VALUE).find, body)
    assert "T" in finding.secrets
    assert "****" in finding.masked
    assert spelling not in finding.masked


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ("admin", []),
        ("fifteen-letters", []),
        ("sixteen-letters!", ["sixteen-letters!"]),
        ("0" * 39 + "1", []),
        ("passwordpassword", []),
        ("Bearer 123456789012", []),
        (f"Bearer {VALUE}", [VALUE]),
        (f"deploy:{VALUE}", [f"deploy:{VALUE}", VALUE]),
        ("https://a.test/0123456789", ["https://a.test/0123456789"]),
    ],
)
def test_only_what_is_hard_to_guess_is_searched_for(value, parts):
    assert Secret(value).unguessable_parts == set(parts)


@pytest.mark.parametrize("gap", [0, 1, 470, 490, 500, 520])
def test_no_piece_of_a_value_is_left_where_the_excerpt_is_cut(gap):
    other = "ZYXWVUTSRQPONMLKJIHG"
    text = " " * 900 + VALUE + " " * gap + other + " " * 900
    finding = anyio.run(screen_for(T=VALUE, U=other).find, text)
    assert (finding.secrets, set(finding.masked)) == (["T", "U"], {" ", "*"})


@pytest.mark.anyio
async def test_a_large_text_lets_other_work_run():
    screen, turns = screen_for(T=VALUE), []
    await screen.find("")

    async def other_work():
        while True:
            turns.append(await anyio.sleep(0))

    async with anyio.create_task_group() as group:
        group.start_soon(other_work)
        assert not await screen.find("x" * 50 * BLOCK)
        group.cancel_scope.cancel()
    assert len(turns) > 40
