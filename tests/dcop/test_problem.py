import pytest

from colosseum.dcop import Problem

SLOTS = ["no", 0, 1, 2, 3]


def problem(*constraints, **changes):
    variables = [{"name": n, "owner": n.upper(), "domain": SLOTS} for n in "xyz"]
    return Problem(
        **{"agents": list("XYZ"), "variables": variables, **changes}, constraints=constraints
    )


EXCLUSIVE = {"kind": "exclusive", "scope": list("xyz"), "penalties": {1: 30}}
OVERLAP = {"kind": "overlap", "to": "X", "lengths": {"x": 3, "y": 2}, "penalty": 5}
ORDER = {"kind": "precedence", "after": {"z": {"x": 1, "y": 3}}, "penalty": 7}
STOCK = {
    "kind": "capacity",
    "to": ["X", "Z"],
    "uses": {"x": 2, "y": {3: -1}},
    "limit": 0,
    "penalty": 4,
}
MATCH = {"kind": "match", "to": "Z", "scope": ["x", "y"], "reward": 9, "unless": ["no"]}
TABLE = {
    "kind": "table",
    "to": "Y",
    "scope": ["x"],
    "rows": [{"values": [1], "reward": 2}],
    "otherwise": -1,
}


@pytest.mark.parametrize(
    ("constraint", "played", "paid"),
    [
        (EXCLUSIVE, (1, 1, 2), (-15, -15, 0)),
        (EXCLUSIVE, (1, 1, 1), (-20, -20, -20)),
        (EXCLUSIVE, (2, 2, 1), (0, 0, 0)),
        ({**EXCLUSIVE, "limits": {1: 2}}, (1, 1, 1), (-10, -10, -10)),
        (OVERLAP, (0, 1, 0), (-10, 0, 0)),
        (OVERLAP, (0, 3, 0), (0, 0, 0)),
        (ORDER, (1, "no", 2), (0, 0, 0)),
        (ORDER, (2, 0, 2), (0, 0, -7)),
        (ORDER, ("no", "no", "no"), (0, 0, 0)),
        (STOCK, (0, 3, 0), (-4, 0, -4)),
        (STOCK, ("no", 0, 0), (0, 0, 0)),
        (MATCH, (2, "2", 0), (0, 0, 9)),
        (MATCH, ("no", "no", 0), (0, 0, 0)),
        (TABLE, (1.0, 0, 0), (0, 2, 0)),
        (TABLE, (2, 0, 0), (0, -1, 0)),
    ],
)
def test_scores(constraint, played, paid):
    rewards = problem(constraint).rewards(dict(zip("xyz", played, strict=True)))
    assert tuple(rewards.values()) == paid


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({**TABLE, "to": "W"}, '"W", is not an agent; choose from X, Y, Z'),
        ({**TABLE, "scope": ["w"]}, '"w" is not a variable'),
        ({**TABLE, "rows": [{"values": [7], "reward": 1}]}, '"7" is not a value of x'),
        ({**TABLE, "rows": [{"values": [1, 2], "reward": 1}]}, "row 1 has 2 values"),
        ({**TABLE, "rows": TABLE["rows"] * 2}, "listed twice"),
        ({**TABLE, "otherwise": float("nan")}, "finite"),
        ({**EXCLUSIVE, "penalties": {9: 1}}, 'nobody can claim "9"'),
    ],
)
def test_faulty_constraints_are_named(constraint, message):
    with pytest.raises(ValueError, match=message):
        problem(constraint)


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(ValueError, match=r'"colosseum\.problem/3".*upgrade'):
        problem(format="colosseum.problem/3")


def test_a_problem_survives_json():
    original = problem(EXCLUSIVE, OVERLAP, ORDER, STOCK, MATCH, TABLE)
    assert Problem.model_validate_json(original.model_dump_json()) == original
