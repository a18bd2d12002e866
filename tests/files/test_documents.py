import json
from contextlib import suppress
from typing import Literal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from colosseum.errors import InputError
from colosseum.files.documents import read_document, read_documents, validate
from colosseum.files.json_text import parse_json
from colosseum.files.yaml_text import parse_yaml
from colosseum.frozen import Frozen


def read(folder, suffix, text):
    (folder / f"f.{suffix}").write_text(text, "utf-8")
    return read_document(folder / f"f.{suffix}")


def test_yaml_scalars(tmp_path):
    found = read(tmp_path, "yaml", "[no, on, 09:30, 2025-01-02, 1e3, 010, true, ~, '1', !!str 2]")
    assert found == ["no", "on", "09:30", "2025-01-02", 1000, 10, True, None, "1", "2"]


def test_yaml_tabs_names_and_half_an_emoji(tmp_path):
    found = read(tmp_path, "yaml", 'a:\t1_2\t# note\nb: "\\ud83d"')
    assert found == {"a": "1_2", "b": "\ufffd"}


def test_yaml_merges(tmp_path):
    assert read(tmp_path, "yml", "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


def test_yaml_keeps_the_written_order_and_the_latest_anchor(tmp_path):
    found = read(
        tmp_path, "yml", "- &a {x: 0}\n- &a {x: 1, y: 2}\n- {y: 3, <<: [*a, {x: 4, z: 5}]}"
    )
    assert list(found[2].items()) == [("y", 3), ("x", 1), ("z", 5)]


def test_yaml_may_nest_as_deep_as_the_limit():
    text = '{"a": ' * 200 + "1" + "}" * 200
    assert list(parse_yaml(text, "f")) == [("f", json.loads(text))]


def test_half_an_emoji_is_replaced(tmp_path):
    assert read(tmp_path, "json", r'["\ud83d", "\ud83d\ude00"]') == ["\ufffd", "😀"]


def test_several_documents_have_lines(tmp_path):
    (path := tmp_path / "f.log").write_text('{"a":\n1}\n\n[2][3]\n')
    assert list(read_documents(path)) == [
        (f"{path}, line 1", {"a": 1}),
        (f"{path}, line 4", [2]),
        (f"{path}, line 4", [3]),
    ]


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
REFUSED = [
    ("json", '{"a": 1,\n"a": 2}', 'line 2: the key "a" is given twice'),
    ("yaml", "a: 1\na: 2", 'line 2: the key "a" is given twice'),
    ("json", '["NaN",\n-Infinity]', 'line 2: "-Infinity"'),
    ("json", "[1e999]", "finite"),
    ("yaml", "a: .nan", '".nan"'),
    ("json", "[1,]", "remove the comma"),
    ("json", '{"a": "b', "cut short"),
    ("json", "1 2", "second document"),
    ("yaml", "# nothing", "empty"),
    ("yaml", "a:\n\tb: 1", "line 2.*tabs"),
    ("yaml", "a: !!python/tuple [1]", "python/tuple"),
    ("yaml", "a:\xa01\nb: 2", "no-break space in line 1"),
    ("yaml", "&a [*a]", "anchor"),
    ("yaml", ALIASES, "aliases expand"),
    ("yaml", f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 101}]", "line 2: aliases expand"),
    ("yaml", f"a: &a {'[' * 199}{']' * 199}\nb: [*a]", "line 2: nested"),
    *[(suffix, "[" * n + "]" * n, "nested") for suffix in ("json", "yaml") for n in (300, 10**5)],
    *[(suffix, "9" * n, "digits") for suffix in ("json", "yaml") for n in (400, 5000)],
]


@pytest.mark.parametrize(("suffix", "text", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refusals(tmp_path, suffix, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, suffix, text)


class Inner(Frozen):
    noise: float = Field(default=0, le=1)
    order: Literal["random", "fixed"] = "random"
    size: int | list[int] = 1
    api_key: str = ""


class Outer(Frozen):
    agent: Inner | None = None
    seats: dict[str, tuple[Inner, ...]] = Field(default_factory=dict)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"agent": {"nois": 1}}, '"agent.nois" is not a known field; did you mean "noise"?'),
        ({"seats": {"a": [{"z": 1}]}}, '"seats.a[0].z" is not a known field; choose from noise, o'),
        ({"agent": {"noise": 2}}, '"agent.noise" is 2; expected a number less than or equal to 1'),
        ({"agent": {"order": "x"}}, '"agent.order" is "x"; choose from random, fixed'),
        ({"agent": {"size": "x"}}, '"agent.size" is "x"; expected a whole number or a list'),
        ({"agent": {"api_key": 12345}}, '"agent.api_key" is not valid; expected text'),
    ],
)
def test_validate(data, message):
    with pytest.raises(InputError) as caught:
        validate(Outer, data, "settings")
    assert str(caught.value).startswith(f"settings: {message}")


WORD = st.text("abc é:#\n'\"", max_size=6)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | WORD,
    lambda inner: st.lists(inner) | st.dictionaries(WORD, inner),
    max_leaves=12,
)


@settings(max_examples=40)
@given(st.lists(DATA, max_size=3))
def test_written_data_reads_back(data):
    assert list(parse_json(json.dumps(data), "f")) == [("f", data)]
    assert list(parse_yaml(yaml.safe_dump(data), "f")) == [("f", data)]


PIECES = [*"[]{}:,\"'\\\n\t -?|!%1a\x07", "&a ", "*a", "<<: ", "---\n", "NaN", '"a":', "1e999"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_plain_data_or_an_input_error(text):
    for parse in (parse_json, parse_yaml):
        with suppress(InputError):
            assert json.dumps(list(parse(text, "f")), allow_nan=False)
