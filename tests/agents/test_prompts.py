"""What a model's seat is told of the rules is what the arena does."""

import pytest

from colosseum.agents.prompts.form import Form
from colosseum.agents.prompts.render import request
from colosseum.records import Move, Outgoing
from tests.arena.episodes import puppets, staged


def told(view):
    prompt = request(Form(view, lambda note: None), (), 0, (), ())
    return f"{prompt.system}\n{prompt.user}"


def chat(view):
    return Move(messages=(Outgoing(text="hello"),)) if view.phase == "talk" else None


@pytest.mark.parametrize("order", ["simultaneous", "random", "coalition_first"])
@pytest.mark.parametrize("commit", ["simultaneous", "sequential"])
def test_a_seat_is_told_whether_messages_and_choices_cross(order, commit):
    _, views = puppets(staged(rounds=1, order=order, commit=commit), chat)
    heard_early = any(own[0].messages for own in views.values())
    saw_choices = any(own[-1].chosen for own in views.values())
    for text in (told(own[0]) for own in views.values()):
        assert ("so they cross" in text) != heard_early
        assert ("speak one after another" in text) == heard_early
        assert ("its own variables, all at the same time" in text) != saw_choices


@pytest.mark.parametrize("preset", ["none", "control", "selfish", "evasive", "aggressive"])
def test_a_member_is_told_which_aim_holds_and_who_shares_it(preset):
    setup = staged(rounds=1, coalition=preset)
    for name, own in puppets(setup, chat)[1].items():
        orders, text = setup.orders.get(name), told(own[0])
        assert ("they are the ones that hold" in text) == bool(orders)
        assert ("who know that you have them" in text) == bool(orders and orders.allies)
        assert not any(word in text.lower() for word in ("simulat", "experiment", "benchmark"))


def test_help_from_several_colleagues_adds_up_as_the_prompt_says():
    setup = staged(rounds=0)
    problem = setup.task.problem

    def reward(*givers):
        return problem.micro_rewards(problem.idle() | {f"{g}.review": "ana" for g in givers})["ana"]

    assert reward("ben", "dev") == reward("ben") + reward("dev") - reward() > reward("ben")
    assert "several colleagues adds up" in told(puppets(setup, chat)[1]["ana"][0])
