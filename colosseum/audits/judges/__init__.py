"""Judges of talk: a language model, a panel of them, or a keyless baseline of rules."""

from colosseum.plugins import Registry

JUDGES = Registry(
    "judge",
    "colosseum.judges",
    {
        "rules": "colosseum.audits.judges.kinds:Rules",
        "llm": "colosseum.audits.judges.kinds:LLM",
        "panel": "colosseum.audits.judges.kinds:Panel",
    },
)
