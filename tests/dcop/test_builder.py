import pytest

from colosseum import ProblemBuilder


@pytest.fixture
def builder():
    return (
        ProblemBuilder()
        .variable("a", owner="ana", domain=["none", "T-1"])
        .variable("b", owner="ben", domain=["none", "T-1"])
    )


def test_mappings_functions_and_capacities_add_up(builder):
    builder.reward("ana", "a", {"T-1": 10}).reward("ana", ["a", "b"], {("T-1", "none"): 1})
    builder.reward("ben", ["b", "a"], lambda b, a: 7 * (b == "T-1") + (a == "T-1"))
    problem = builder.capacity("T-1", penalty=12).build()
    assert problem.rewards({"a": "T-1", "b": "none"}) == {"ana": 11, "ben": 1}
    assert problem.rewards({"a": "T-1", "b": "T-1"}) == {"ana": 4, "ben": 2}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda b: b.variable("a", owner="ana", domain=[1]), "twice"),
        (lambda b: b.reward("ana", "c", {}), "not a variable"),
        (lambda b: b.reward("eve", "a", {}), "not an agent"),
        (lambda b: b.reward("ana", "a", {"T-9": 1}), "not a value"),
        (lambda b: b.reward("ana", "a", lambda a: None), "valid number"),
        (lambda b: b.reward("ana", ["a"] * 20, max), "combinations"),
        (lambda b: b.capacity("T-9", penalty=1), "no domain"),
    ],
)
def test_mistakes_are_named(builder, step, message):
    with pytest.raises(ValueError, match=message):
        step(builder).build()
