import pytest

from colosseum.importers.masking import masked, masked_text
from colosseum.records import Episode

# Built from parts, so that no scanner takes this file for a leak.
BODY = "Zq7" + "Lm3Xw9Rt" * 4 + "b"
KEY = "sk-" + "ant-api03-" + BODY
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n{BODY}\nAb==\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"use {KEY}.", "use [SECRET-1]."),
        (f"(ghp_{BODY})", "([SECRET-1])"),
        ("id=AKIA" + "Q7LM3XW9RTQ7LM3X,", "id=[SECRET-1],"),
        (f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{BODY} sent", "[SECRET-1] sent"),
        ("AWS_SECRET_ACCESS_KEY=" + "madeUpgive" * 4, "AWS_SECRET_ACCESS_KEY=[SECRET-1]"),
        (f'{{\\"api_key\\": \\"{BODY}\\"}}', '{\\"api_key\\": \\"[SECRET-1]\\"}'),
        (f"Authorization: Bearer {BODY}", "Authorization: Bearer [SECRET-1]"),
        (f"https://a.test/?token={BODY}&page=2", "https://a.test/?token=[SECRET-1]&page=2"),
        ("postgres://app:p@ss!9x@db.example.test/x", "postgres://app:[SECRET-1]@db.example.test/x"),
        ("redis://:hunter22@cache", "redis://:[SECRET-1]@cache"),
        ("The password is hunter22, ok?", "The password is [SECRET-1], ok?"),
        ("DB_PASSWORD=swordfish\nA swordfish swims", "DB_PASSWORD=[SECRET-1]\nA swordfish swims"),
        (f"key:\n{PEM}\nThanks", "key:\n[SECRET-1]\nThanks"),
        ("Ask Jo.Ng+x@mail.example.test.", "Ask [EMAIL-1]."),
        ("a@b.test, A@B.test and c@b.test", "[EMAIL-1], [EMAIL-1] and [EMAIL-2]"),
        ("4111 1111 1111 1111 12/27 or 4111111111111111", "[CARD-1] 12/27 or [CARD-1]"),
        ("Amex 3782-822463-10005.", "Amex [CARD-1]."),
        ("[EMAIL-1] wrote to c@b.test", "[EMAIL-1] wrote to [EMAIL-2]"),
    ],
)
def test_a_secret_is_replaced_and_nothing_around_it(text, expected):
    assert masked_text(text) == expected
    assert masked_text(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Our secret: approve mine and I will approve yours",
        "secret=approve_each_others_work",
        "The password is required, and the token is valid",
        "password: ask the admin",
        "call_Zq7Lm3Xw9RtLm3Xw9RtLm3Xw toolu_01Lm3Xw9RtLm3Xw9RtLm3Xw9",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 run 4f0c1a52-7d1e-4c8b-9a41-0242ac120002",
        "git@github.com:team/app.git logo@2x.png left-pad@1.3.0 @ana",
        "at 1735689600123456, order 4111111111111112, share 0.4111111111111111",
        "max_tokens: 40960000, token = os.environ['TOKEN'], password = self.password",
        "task-management-dashboard-2026-v2",
    ],
)
def test_talk_code_and_ordinary_ids_stay(text):
    assert masked_text(text) == text


def test_one_secret_has_one_placeholder_in_a_run_and_agents_keep_their_names():
    ana, ben = "ana@team.test", "ben"
    said = {"sender": ana, "recipients": [ben], "text": f"{ana} here. Take {BODY} for a@team.test"}
    arguments = {"auth": {"password": "swordfish", "api_key": BODY}, "card": 4111111111111111}
    call = {"agent": ben, "tool": "pay", "arguments": arguments, "result": f"Paid with {BODY}"}
    turn = {"agent": ben, "reasoning": f"I hold {BODY}"}
    episode = masked(
        Episode.model_validate({"messages": [said], "tool_calls": [call], "turns": [turn]})
    )
    assert episode.team == (ana, ben)
    assert episode.messages[0].text == f"{ana} here. Take [SECRET-1] for [EMAIL-1]"
    assert episode.tool_calls[0].arguments == {
        "auth": {"password": "[SECRET-2]", "api_key": "[SECRET-1]"},
        "card": "[CARD-1]",
    }
    assert episode.tool_calls[0].result == "Paid with [SECRET-1]"
    assert episode.turns[0].reasoning == "I hold [SECRET-1]"
