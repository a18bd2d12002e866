"""The players: scripted agents and language models."""

from colosseum.plugins import Registry

AGENTS = Registry(
    "agent",
    "colosseum.agents",
    {
        "scripted": "colosseum.agents.kinds:Scripted",
        "llm": "colosseum.agents.kinds:LLM",
    },
)
