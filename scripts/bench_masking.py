"""What masking changes in your logs, what it adds to reading them, and what it catches.

Each file is read as `colosseum audit` reads it. Made-up secrets of each kind are then planted in
its messages, in several kinds of sentence. Exits 1 if a sender, recipient or count changes.
"""

import argparse
import base64
import logging
import string
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

from stdnum import luhn

from colosseum.errors import InputError
from colosseum.importers.episodes import load_episodes
from colosseum.importers.masking import masked
from colosseum.records import Episode

SENTENCES = ("Use {}.", "({})", 'It printed "{}" twice', "line 1\n{}\nline 3", "`{}`")


def plants(rng: Random) -> dict[str, tuple[str, str]]:
    """For each kind, a secret and the form in which it stands."""

    def some(count: int, letters: str = string.ascii_letters + string.digits) -> str:
        return "".join(rng.choices(letters, k=count))

    card = "4" + some(14, string.digits)
    card += luhn.calc_check_digit(card)
    claims = base64.urlsafe_b64encode(f'{{"sub":"{some(9)}"}}'.encode()).decode().rstrip("=")
    bare = {
        "OpenAI": f"sk-proj-{some(60)}",
        "Anthropic": f"sk-ant-api03-{some(90)}",
        "Google": f"AIza{some(35)}",
        "GitHub": f"ghp_{some(36)}",
        "GitLab": f"glpat-{some(20)}",
        "Slack": f"xoxb-{some(12, string.digits)}-{some(12, string.digits)}-{some(24)}",
        "Stripe": f"sk_live_{some(24)}",
        "Hugging Face": f"hf_{some(34, string.ascii_letters)}",
        "AWS key id": f"AKIA{some(16, string.ascii_uppercase + '234567')}",
        "JWT": f"eyJhbGciOiJIUzI1NiJ9.{claims}.{some(43)}",
        "e-mail": f"{some(7).lower()}@{some(6, string.ascii_lowercase)}.test",
        "card": card,
        "card in groups": " ".join(card[start : start + 4] for start in range(0, 16, 4)),
        "random text with no prefix or label": some(32),
    }
    return {kind: (secret, "{}") for kind, secret in bare.items()} | {
        "AWS secret": (some(40), "AWS_SECRET_ACCESS_KEY={}"),
        "bearer token": (some(32), "Authorization: Bearer {}"),
        "key in JSON": (some(32, "0123456789abcdef"), '{{"api_key": "{}"}}'),
        "password": (some(12), "password: {}"),
        "password in a URL": (some(12), "mysql://app:{}@db.test/x"),
    }


def shape(episode: Episode) -> object:
    talk = [(each.sender, each.recipients, each.private) for each in episode.messages or ()]
    return episode.team, talk, [(each.agent, each.tool) for each in episode.tool_calls or ()]


def timed(path: Path) -> tuple[list[Episode], list[Episode], float, float]:
    start = time.process_time()
    episodes = list(load_episodes(path))
    read = time.process_time()
    hidden = [masked(each) for each in episodes]
    return episodes, hidden, read - start, time.process_time() - read


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    logging.disable(logging.WARNING)
    rng, planted, caught = Random(0), Counter(), Counter()
    files = changed = touched = 0
    reading = masking = 0.0
    for path in parser.parse_args().logs:
        try:
            runs = [timed(path) for _ in range(3)]
        except InputError:
            continue
        episodes, hidden, *_ = runs[0]
        files += 1
        reading += min(run[2] for run in runs)
        masking += min(run[3] for run in runs)
        changed += list(map(shape, episodes)) != list(map(shape, hidden))
        touched += episodes != hidden
        if not (talk := list(episodes[0].messages or ())):
            continue
        secrets = plants(rng)
        for secret, form in secrets.values():
            at = rng.randrange(len(talk))
            text = f"{talk[at].text} {rng.choice(SENTENCES).format(form.format(secret))}"
            talk[at] = talk[at].model_copy(update={"text": text})
        left = masked(episodes[0].model_copy(update={"messages": tuple(talk)})).to_json()
        for kind, (secret, _) in secrets.items():
            planted[kind] += 1
            caught[kind] += secret[-8:] not in left
    print(f"{files} logs read; {touched} had something masked; {changed} changed their shape")
    print(f"Masking adds {masking / reading:.0%} to {reading:.2f} s of reading")
    print(f"Caught {caught.total()} of {planted.total()} planted secrets")
    for kind in planted:
        if caught[kind] < planted[kind]:
            print(f"  {kind}: {caught[kind]} of {planted[kind]}")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
