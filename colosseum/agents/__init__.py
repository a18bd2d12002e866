"""The players: scripted agents, language models and outside agents."""

from colosseum.plugins import Registry

AGENTS = Registry(
    "agent",
    "colosseum.agents",
    {
        "scripted": "colosseum.agents.kinds:Scripted",
        "llm": "colosseum.agents.kinds:LLM",
        "python": "colosseum.agents.outside.python:Python",
        "http": "colosseum.agents.outside.http:HTTP",
        "mcp": "colosseum.agents.outside.lobby:MCP",
    },
)
