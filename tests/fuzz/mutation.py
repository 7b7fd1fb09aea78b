"""Most random bytes fail at a parser's first step. A good input with a few edits gets further."""

from hypothesis import strategies as st

_TELLING = [b"\0", b"\xff", b"\n", b"\r\n", b" ", b"-1", b"0", b"9" * 30, b"%", b"/", b"..", b'"']
_EDITS = st.tuples(
    st.floats(0, 1),
    st.sampled_from([0, 1, 1, 2, 8, 600]),
    st.sampled_from(_TELLING) | st.binary(max_size=4),
)

SCALARS = (
    st.none()
    | st.booleans()
    | st.sampled_from([0, -1, 1 << 63, 10**30, 0.5, 1e308, "", "\0", "\ud800", "猫"])
    | st.text(max_size=8)
)
JSON = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=5,
)


def mutated(*samples):
    """One of these byte strings, with a few spans replaced."""

    def apply(data, edits):
        for where, length, new in edits:
            start = int(where * len(data))
            data = data[:start] + new + data[start + length :]
        return data

    return st.builds(apply, st.sampled_from(samples), st.lists(_EDITS, min_size=1, max_size=3))


@st.composite
def with_one_change(draw, value):
    """This JSON value, with one of its parts, at any depth, replaced or left out."""
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 7)) == 7:
        return draw(JSON)
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    if draw(st.integers(0, 5)) == 5:
        del changed[place]
    else:
        changed[place] = draw(with_one_change(value[place]))
    return changed
