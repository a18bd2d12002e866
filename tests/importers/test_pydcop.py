import json

import pytest
import yaml

from colosseum import InputError, load_problem
from tests.running import ROOT

SAMPLES = ROOT / "tests/data/pydcop"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))


@pytest.fixture
def file(tmp_path):
    def write(constraint, **more):
        if isinstance(constraint, str):
            constraint = {"type": "intention", "function": constraint}
        document = {
            "name": "t",
            "objective": "min",
            "domains": {"d": {"values": ["0 .. 3"]}},
            "variables": {"x": {"domain": "d"}, "y": {"domain": "d"}},
            "constraints": {"c": constraint},
            "agents": ["a", "b"],
        }
        (tmp_path / "p.yaml").write_text(yaml.safe_dump(document | more), "utf-8")
        return tmp_path / "p.yaml"

    return write


def solved(shell, path):
    return shell("colosseum", "solve", path, "--json").lines[0]


@pytest.mark.parametrize("name", EXPECTED)
def test_samples_solve_in_their_own_sense(shell, name):
    found, expected = solved(shell, SAMPLES / name), EXPECTED[name]
    assert found["objective"] == expected["objective"]
    assert found["proven"]
    assert found["optimum"] == pytest.approx(expected["optimum"], abs=1e-6)
    paid = load_problem(SAMPLES / name).rewards(expected["assignment"])
    assert abs(sum(paid.values())) == pytest.approx(expected["optimum"], abs=1e-6)


def test_solve_says_the_sense_the_owners_and_the_payees(shell):
    out = shell("colosseum", "solve", SAMPLES / "heaters_intention.yaml").out
    assert all(words in out for words in ("6.125", "minimum", "Owners:", "Payees:"))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-x ** 2 + y // 2 - x % 2 / 4", lambda x, y: -(x**2) + y // 2 - x % 2 / 4),
        ("(0 < x <= y) + (x and y or 7)", lambda x, y: (0 < x <= y) + ((x and y) or 7)),
        ("[[1, 2], [3, 4]][x % 2][y > 1]", lambda x, y: 1 + 2 * (x % 2) + (y > 1)),
        ("{0: 5, 1: 6}[x in (1, 2)] * len({x, y})", lambda x, y: (5 + (0 < x < 3)) * len({x, y})),
        ("a, b = y, x\na -= b\nif not a:\n  return 9\nreturn a", lambda x, y: y - x or 9),
        ("round(sum([x, y]) / 3, 2)", lambda x, y: round((x + y) / 3, 2)),
        ("4.5", lambda x, y: 4.5),
    ],
)
def test_functions_mean_what_python_means(file, text, meaning):
    problem = load_problem(file(text))
    for x, y in (divmod(n, 4) for n in range(16)):
        assert sum(problem.micro_rewards({"x": x, "y": y}).values()) == -round(meaning(x, y) * 1e6)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("import os\nreturn x", "an import"),
        ("__import__('os')", 'call of "__import__"'),
        ("x.real", 'attribute "real"'),
        ("1 if True else open('f')", 'call of "open"'),
        ("while x:\n  pass", "a loop"),
        ("sum(i for i in (x, y))", "a comprehension"),
        ("(lambda: 1)()", "lambda"),
        ("9 ** 9 ** 9", "512 bits"),
        ("a = 99\n" + "a *= a\n" * 40 + "return a", "512 bits"),
        ("a = (1, 1)\n" + "a = (a, a)\n" * 60 + "return a == a", "limit"),
        ("len('a' * 10 ** 9)", "arithmetic on"),
        ("round(1, -10 ** 9)", "100 digits"),
        ("x" + " + x" * 500, "nested"),
        ("1 / x", "with x=0.*ZeroDivisionError"),
        ("if x:\n  return 1", "no value"),
        ("z", '"z" is not a variable'),
        ("x +", "not valid Python"),
        ("-inf", "infinite gain"),
        ("(-1) ** 0.5", "not real"),
        ({"type": "intention", "function": "source.f(x)", "source": "f.py"}, '"source"'),
        ({"type": "extensional", "variables": "x", "values": {1: 0}}, '"1" has no cost'),
        ({"type": "extensional", "variables": "x", "values": {1: 0, 2: "0"}}, "two costs"),
        ({"type": "extensional", "variables": ["x", "y"], "values": {1: "0 9"}}, "not a value"),
        ({"type": "extensional", "variables": "x", "defualt": 0}, 'mean "default"'),
    ],
    ids=lambda given: str(given)[:20],
)
def test_refusals_name_the_constraint_and_the_cause(file, constraint, message):
    with pytest.raises(InputError, match=f'p.yaml, constraint "c": .*{message}'):
        load_problem(file(constraint))


@pytest.mark.parametrize(
    ("top", "text", "message"),
    [(10**12, "x", "100,000 values"), (999, "x + y", "a table"), (299, "x*y+" * 60 + "1", "steps")],
)
def test_sizes_are_bounded(file, top, text, message):
    with pytest.raises(InputError, match=message):
        load_problem(file(text, domains={"d": {"values": [f"0 .. {top}"]}}))


def test_owners_and_payees(file):
    problem = load_problem(file("x + y", distribution_hints={"must_host": {"a": ["y"]}}))
    assert {v.name: v.owner for v in problem.variables} == {"x": "b", "y": "a"}
    assert problem.rewards({"x": 3, "y": 0}) == {"a": -1.5, "b": -1.5}
    assert load_problem(file("x + y", agents=None)).agents == ("x", "y")
    assert load_problem(file("x + y", agents=["a"])).rewards({"x": 3, "y": 1}) == {"a": -4}


def test_external_partial_and_noise(shell, file):
    path = file(
        {"type": "intention", "function": "abs(x - e) + y", "partial": {"y": 3}},
        external_variables={"e": {"domain": "d", "initial_value": 2}},
        variables={
            "x": {"domain": "d"},
            "y": {"domain": "d", "cost_function": "y", "noise_level": 1},
        },
    )
    found = solved(shell, path)
    assert (found["optimum"], found["assignment"]) == (3, {"x": 2, "y": 0})
    assert all(word in str(found["notes"]) for word in ("External", "partial", "noise_level"))


def test_infinite_costs_forbid(shell, file):
    assert solved(shell, file("float('inf') if x < 3 else 1000 + y"))["optimum"] == 1000
    ended = shell("colosseum", "solve", file("inf + x"))
    assert ended.status
    assert "every assignment has an infinite cost" in ended.err
