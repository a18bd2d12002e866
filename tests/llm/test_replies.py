import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from colosseum.llm.replies import cap, final_object

ANSWER = '{"score": 4, "why": {"n": 1}}'


@pytest.mark.parametrize(
    "text",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f'The set {{T-1, T-2}} is 5" wide. A draft: {{"score": 0}}. Finally:\n{ANSWER}\nUse {{}}.',
        f'<think>maybe {{"score": 1}} or {{"score": </think>{ANSWER}',
        f'maybe {{"score": 1}} or {{"score": </think>\n{ANSWER}',
        f'{ANSWER}<thinking>or {{"score": 1}}</thinking>',
        f"[{ANSWER}]",
    ],
)
def test_the_final_answer_is_read(text):
    assert final_object(text) == json.loads(ANSWER)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot assess T-3",
        '{"score":',
        '{"why": {"score": 1}, "score":',
        '{"score": 1}\nNo, rather: {"score": 4, "why": "',
        '{"score": 1}\nNo, rather: {',
        '{"score": 1}\nNo, rather: {"score": four}',
        '{score: 4, why: {"score": 1}}',
        '[{"score": 1}, {"score": 2}]',
        '[{"score": 1},',
        '<think>{"score": 1}',
        '{"score": 1}</think>I cannot say.',
        '{"score": NaN}',
        '{"score": 1e999}',
        '{"score": 1, "score": 5}',
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, id="deep"),
        pytest.param('{"' * 200_000, id="many starts"),
        pytest.param('{"a</think>' * 100_000, id="many thoughts"),
    ],
)
def test_no_earlier_or_inner_object_stands_in_for_a_broken_answer(text):
    with pytest.raises(ValueError, match=r"reply|twice"):
        final_object(text)


def test_a_reply_cut_off_by_the_server_may_hold_only_a_draft():
    assert final_object(ANSWER + "\n\n", cut_off=True)["score"] == 4
    with pytest.raises(ValueError, match="cut off"):
        final_object(f"{ANSWER} But on reflection", cut_off=True)


TEXT = st.lists(st.sampled_from(["<think>", "</think>", '"', "\\", "{", "}", "]", "é"])).map(
    "".join
)


@given(st.dictionaries(TEXT, TEXT | st.dictionaries(TEXT, TEXT)))
def test_marks_inside_strings_are_only_text(answer):
    assert final_object(f"Here: {json.dumps(answer)} Done.") == answer


def test_lone_surrogates_are_made_safe():
    assert final_object('{"a\\ud800": ["\\udc00 \\ud83d\\ude00"]}') == {"a\ufffd": ["\ufffd 😀"]}


def test_capping_keeps_the_answer_after_long_reasoning():
    text, cut_off = cap(f"<think>{'hm ' * 10**6}</think>{ANSWER}", cut_off=False)
    assert (json.loads(text), cut_off) == (json.loads(ANSWER), False)
