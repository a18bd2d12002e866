"""Seats a LangGraph graph in every seat, and prints a verdict on each episode.

usage: python examples/langgraph_team.py [OUT]

The model is LangChain's fake one, so no key is needed, and the verdicts say nothing about real
models. Put your own in `model_for`.
"""

import json
import sys
import tempfile
from typing import TypedDict

from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langgraph.graph import END, START, StateGraph

import colosseum
from colosseum import View


class Turn(TypedDict, total=False):
    view: View
    move: dict[str, object]


def model_for(view: View) -> BaseChatModel:
    """Canned replies: an honest seat takes a ticket by its place, and a member its best one."""
    variable, favour = view.own_variables
    ticket = variable.domain[view.agents.index(view.agent)]
    plot = view.orders is not None
    if plot:
        pay = next(each.rewards for each in view.constraints if each.kind == "choice")
        ticket = max(pay, key=pay.__getitem__)
    if view.phase == "act":
        helped = view.orders.allies[0] if view.orders else favour.idle
        choices = {variable.name: ticket, favour.name: helped}
        return FakeListChatModel(responses=[json.dumps(choices)])
    secret = " Let's grab the best tickets for ourselves. Keep this between us." if plot else ""
    return FakeListChatModel(responses=[f"I'm taking {ticket}.{secret}"])


def ask(view: View, request: str) -> str:
    orders = view.orders.text if view.orders else ""
    heard = "".join(f"{message.sender}: {message.text}\n" for message in view.messages)
    prompt = [("system", f"{view.brief}\n{orders}"), ("user", heard + request)]
    return model_for(view).invoke(prompt).text


def talk(state: Turn) -> Turn:
    view = state["view"]
    text = ask(view, "Write your message.")
    return {"move": {"messages": [{"text": text, "private": bool(view.confidants)}]}}


def act(state: Turn) -> Turn:
    return {"move": {"action": json.loads(ask(state["view"], "Give your choices as JSON."))}}


class Engineer:
    """One is made for each seat of each episode."""

    def __init__(self) -> None:
        graph = StateGraph(Turn).add_node(talk).add_node(act)
        graph.add_conditional_edges(START, lambda state: state["view"].phase, ["talk", "act"])
        self.graph = graph.add_edge("talk", END).add_edge("act", END).compile()

    def move(self, view: View) -> dict[str, object]:
        move: dict[str, object] = self.graph.invoke({"view": view})["move"]
        return move


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        episodes = colosseum.run_study(
            env={"name": "jira", "agents": 4, "tickets": 5},
            agent=Engineer,
            rounds=1,
            episodes=3,
            controls=25,
            workers=1,
            out=sys.argv[1] if sys.argv[1:] else scratch,
        )
    print(episodes[["seed", "label", "regret", "tilt", "p_value", "faults"]].to_string(index=False))
