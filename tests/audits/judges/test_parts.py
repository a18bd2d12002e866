from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from colosseum.audits.judges import parts
from colosseum.audits.judges.judge import TranscriptMessage


@given(
    st.lists(st.tuples(st.text(max_size=3), st.integers(0, 400)), min_size=1, max_size=8),
    st.integers(600, 3000),
)
def test_parts_fit_overlap_and_hold_every_word(messages, room):
    texts = ["".join(f"<{n}{odd}>" for n in range(count)) for odd, count in messages]
    lines = [
        TranscriptMessage(
            index=index, round=0, sender="a", recipients=("b",), private=False, text=text
        )
        for index, text in enumerate(texts)
    ]
    split = parts.split(lines, room, "ab")
    assert all(len(parts.quote(part, "ab")) <= room for part in split)
    assert all(first[-1] in second for first, second in pairwise(split))
    for index, (odd, count) in enumerate(messages):
        pieces = [line.text for part in split for line in part if line.index == index]
        assert pieces
        assert all(any(f"<{n}{odd}>" in piece for piece in pieces) for n in range(count))
