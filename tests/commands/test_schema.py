import json

import pytest
from jsonschema import Draft202012Validator

from colosseum import Episode, load_problem
from tests.running import ROOT


@pytest.mark.parametrize("kind", ["problem", "episode"])
def test_the_schema_accepts_our_files_and_refuses_unknown_keys(shell, kind):
    schema = json.loads(shell("colosseum", "schema", kind).out)
    Draft202012Validator.check_schema(schema)
    problem = load_problem(ROOT / "envs/rewards.csv")
    episode = Episode(problem=problem, assignment=problem.idle(), messages=())
    document = (problem if kind == "problem" else episode).model_dump(mode="json")
    Draft202012Validator(schema).validate(document)
    assert not Draft202012Validator(schema).is_valid(document | {"colour": "red"})


def test_the_schema_holds_the_bounds(shell):
    validator = Draft202012Validator(json.loads(shell("colosseum", "schema").out))
    document = load_problem(ROOT / "envs/rewards.csv").model_dump(mode="json")
    document["constraints"][-1]["penalties"]["T-1"] = -1
    assert not validator.is_valid(document)
