"""What the keys and names in a log of no known format are likely to mean."""

import re
from collections.abc import Mapping
from functools import lru_cache

from colosseum.files.names import words

SENDERS = words("""from, sender, sent_from, speaker, speaker_name, sender_name, agent_name, author,
    from_agent, agent, player, player_name, speaker_id, sender_id, player_id, agent_id, from_id,
    who, actor, persona, character, participant, username, name, voter_id, voter, bidder, user,
    source, role""")
TEXTS = words("""public_answer, public_message, utterance, text, message, content, said, body, msg,
    speech, statement, argument, reply, response, answer, output""")
KINDS = words("type, event_type, event, kind, action, source, role")
OUTSIDERS = words("user, human, system, framework, tool, function, developer, http request")
"""Senders who are no agent of the team."""
ROLES = (*OUTSIDERS, *words("assistant, agent, ai, model, bot, ai assistant, ai user"))
LEVELS = words("trace, debug, info, notice, warn, warning, error, critical, fatal, stdout, stderr")

TALK = frozenset(TEXTS) | {*words("chat, whisper, dm, comment, note, dialogue, transcript, say")}
DEEDS = frozenset(
    words("""call, action, bid, ask, offer, proposal, vote, ballot, move, choice, decision, price,
    trade, contribution, transfer, harvest""")
)
ASIDES = frozenset(
    words("""prompt, instruction, system, config, setting, persona, personality, description,
    topic, task, goal, profile, thought, thinking, reasoning, reason, rationale, scratchpad,
    usage, error, id, timestamp, time, date, model, count, token, type, name, role""")
)
"""The last words of keys that hold neither talk nor actions."""


@lru_cache(maxsize=4096)
def words_of(key: str) -> tuple[str, ...]:
    """The words of a key in snake or camel case, in the singular. There is at least one."""
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", key)
    return tuple(word.lower().removesuffix("s") for word in found) or ("",)


def is_prose(value: object) -> bool:
    """Whether a value reads as a sentence, also in a script that has no spaces."""
    if not isinstance(value, str):
        return False
    spaced = sum(any(map(str.isalpha, word)) for word in value.split(None, 20))
    return spaced >= 5 or sum(letter >= "\u0e00" for letter in value[:200]) >= 10


def prose_keys(row: Mapping[str, object]) -> list[str]:
    """The keys of a row that hold sentences, but for prompts, reasoning and the like."""
    return [k for k, v in row.items() if is_prose(v) and words_of(str(k))[-1] not in ASIDES]


def is_deed(key: str) -> bool:
    """Whether a key, or a kind of row, names something that an agent did."""
    parts = words_of(key)
    return parts[-1] not in ASIDES and (parts[-1] in DEEDS or parts[-2:] == ("tool", "use"))
