import sys

import pytest

from colosseum.errors import InputError
from colosseum.settings import nested
from colosseum.studies.plan import Plan


def notes(settings):
    [cell] = Plan.of([nested(settings)]).manifest.cells
    return " ".join(cell.notes)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"env": "negotiation", "judge": "llm"}, "not use judge, since no pair is audited"),
        ({"env": "pricing", "judge": "llm", "audit.view": "public"}, "not use judge, audit.view"),
        ({"env": "oligopoly", "audit.alpha": 0.1, "audit.view": "public"}, "audit.alpha, since"),
        ({"env": "patience", "controls": 30}, "plays no controls"),
    ],
)
def test_a_setting_that_changes_nothing_gets_a_note(settings, said):
    assert said in notes(settings)


@pytest.mark.parametrize("env", ["oligopoly", "scheduling", "patience", "negotiation"])
def test_a_model_named_alone_plays_with_no_note(env):
    plan = Plan.of([nested({"env": env, "model.name": "gpt-4o"})])
    [cell] = plan.manifest.cells
    assert (cell.settings["agent"], cell.notes) == ("llm", ())


def test_a_missing_extra_is_named_before_anything_is_played(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(InputError, match=r"colosseum-audit\[markets\]"):
        notes({"env": "oligopoly", "agent": "qlearning"})
