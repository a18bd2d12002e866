"""Finds keys, tokens, passwords, e-mail addresses and card numbers in text.

A secret is always one word, or a private key's block. A sentence is never one, whatever label
it has, because "secret: approve mine and I approve yours" is what the judge must read.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal

Kind = Literal["SECRET", "EMAIL", "CARD"]

# Those of detect-secrets that know a token by its shape. Its tests of entropy would also take the
# ids of calls, commits and traces.
_DETECTORS = {
    "artifactory": "ArtifactoryDetector",
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
# The keys of model providers and other services that detect-secrets does not know.
_PREFIXED = re.compile(
    r"(?:sk-|[sr]k_(?:test|live)_|AIza|ya29\.|GOCSPX-|hf_|gsk_|xai-|pplx-|r8_|nvapi-|lsv2_|tvly-"
    r"|github_pat_|npm_|whsec_|xapp-|dapi|shpat_|dop_v1_|hvs\.)(?=[\w-]*[A-Z0-9])[\w-]{20,}"
)
_TOKEN_LETTERS = (string.ascii_letters + string.digits + "_:/.+-").encode()
_RANDOM = re.compile(r"[A-Z0-9][\w-]{11}", re.ASCII)
"""Every made token has such a stretch, which most paths and addresses lack."""
_REST_OF_TOKEN = re.compile(r"[\w-]*(?:\.[\w-]{10,})*", re.ASCII)
_URL_PASSWORD = re.compile(r"(://[^\s:/@\"']*:)([^\s/\"]+)@")
_EMAIL = re.compile(r"(?<![\w.%+-])(?!git@)\w[\w.%+'-]{0,63}@(?!\dx\.)(?:[\w-]+\.)+[^\W\d_]{2,}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:(?:\s|\\+[nr])*(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))*"
    r"(?:(?:\s|\\+[nr])*[A-Za-z0-9+/=\s]{0,24}(?:\\+[nr])*-----END [A-Z ]+-----)?"
)
_DIGITS = re.compile(
    r"[2-6](?<![\w.-].)(?<!\d .)\d{3}(?:\d{9,12}|([ -])\d{4,6}\1\d{4,5}(?:\1\d{4})?)(?![\w-]|\.\d)"
)
# Visa, Mastercard, Discover, JCB and UnionPay, then American Express and Diners Club.
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}")

_GIVEN = r"""\\*["'\]]{0,2}(?: *(?::=|=>|[:=]) *| is:? |(?<=--password) )\\*["'`]?"""
_VALUE = r"""(?P<value>[^\s"'`\\\[{<$*=][^\s"'`\\]{3,})"""
# Each starts with a literal, which `re` finds many times faster than one of several words.
_LABELS = [
    re.compile(pattern)
    for pattern in (
        rf"pass(?P<password>word|wd|phrase|(?<=_pass)){_GIVEN}{_VALUE}",
        rf"pwd(?P<password>){_GIVEN}{_VALUE}",
        rf"secret{_GIVEN}{_VALUE}",
        rf"token(?<!page.token)(?<!pagetoken){_GIVEN}{_VALUE}",
        rf"credentials?{_GIVEN}{_VALUE}",
        r"key(?:(?<=apikey)|(?<=api.key)|(?<=access.key)|(?<=accesskey)|(?<=secret.key)"
        r"|(?<=secretkey)|(?<=private.key)|(?<=accountkey)|(?<=auth.key)|(?<=signing.key)"
        rf"|(?<=encryption.key)|(?<=subscription.key)|(?<=[?&]key)){_GIVEN}{_VALUE}",
        rf"bearer {_VALUE}",
        rf"authorization{_GIVEN}(?:basic|token) {_VALUE}",
        rf"sig(?:nature)?(?:(?<=[?&]sig)|(?<=[?&-]signature))={_VALUE}",
    )
]
_END_OF_VALUE = re.compile(r"[&;,]\w[\w-]*=.*|[.,;:)\]}>]+$")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[a-z_]+(?:\.[a-z_]+)+|[~.]?/[a-z_/.-]*|\w+://.*")
_NO_VALUE = {"none", "null", "true", "false", "string", "required", "undefined", "password"}


@dataclass(frozen=True)
class Secret:
    kind: Kind
    text: str
    label: str = ""
    """What stands before a password that is a plain word, which elsewhere is only that word."""


def secrets_in(text: str) -> list[Secret]:
    """The secrets in a text, each once, in the order in which they first stand."""
    # One byte for each character, so that a place in either is the same place in the other.
    plain = text.replace("\\n", " \n").encode("ascii", "replace")
    found = {*_tokens(plain), *_labelled(text, plain), *_addresses(text), *_cards(text, plain)}
    if "PRIVATE KEY" in text:
        found.update(Secret("SECRET", match[0]) for match in _PRIVATE_KEY.finditer(text))
    return sorted(found, key=lambda each: (text.find(each.label + each.text), each.text, each.kind))


def _runs(plain: bytes, letters: bytes, shortest: int) -> Iterator[tuple[int, int]]:
    """Where at least so many of these letters stand in a row. Patterns then read only those."""
    marked, run, end = plain.translate(_marks(letters)) + b" ", b"x" * shortest, 0
    while (start := marked.find(run, end)) >= 0:
        yield start, (end := marked.index(b" ", start))


@cache
def _marks(letters: bytes) -> bytes:
    return bytes(ord("x" if byte in letters else " ") for byte in range(256))


def _addresses(text: str) -> Iterator[Secret]:
    """E-mail addresses, and the passwords in URLs."""
    lines = (line for line in text.split("\n") if "@" in line) if "@" in text else ()
    for word in {word for line in lines for word in line.split() if "@" in word}:
        for user, password in _URL_PASSWORD.findall(word):
            if not password.startswith(("[", "{", "<", "$", "*")):
                yield _password(password, user)
        for address in _EMAIL.findall(_URL_PASSWORD.sub(" ", word).replace("\\n", " ")):
            yield Secret("EMAIL", address)


def _tokens(plain: bytes) -> Iterator[Secret]:
    """Keys and tokens that their shape gives away."""
    words = {plain[start:end].decode() for start, end in _runs(plain, _TOKEN_LETTERS, 20)}
    if not (text := " ".join(filter(_RANDOM.search, words))):
        return
    for pattern in _token_patterns():
        for match in pattern.finditer(text):
            token = match[0].strip(" :")
            start = text.index(token, match.start())
            if not text[start - 1 : start].isalnum() or text.endswith("/bot", 0, start):
                rest = _REST_OF_TOKEN.match(text, start + len(token))
                yield Secret("SECRET", token + (rest[0] if rest else ""))


@cache
def _token_patterns() -> list[re.Pattern[str]]:
    patterns = [_PREFIXED]
    for module, name in _DETECTORS.items():
        patterns += getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
    return patterns


def _labelled(text: str, plain: bytes) -> Iterator[Secret]:
    """Values whose label gives them away, as in `DB_PASSWORD=...` or `"api_key": "..."`."""
    lower = plain.lower().decode()
    for pattern in _LABELS:
        for match in pattern.finditer(lower):
            start, end = match.span("value")
            value, label = _END_OF_VALUE.sub("", text[start:end]), text[match.start() : start]
            if len(value) < 4 or value.lower() in _NO_VALUE or _CODE.fullmatch(value):
                continue
            if "password" not in pattern.groupindex:
                if len(value) >= 8 and not _is_words(value) and value.isascii():
                    yield Secret("SECRET", value)
            elif not (_is_words(value) and _in_sentence(label, text[end : end + 1])):
                yield _password(value, label)


def _is_words(value: str) -> bool:
    """Whether a value is made of words, as `approve_mine` or `Ready!` is."""
    parts = re.findall(r"[^\W_]+", value)
    return all(
        part.isalpha() and len(part) < 20 and part in (part.lower(), part.upper(), part.title())
        for part in parts
    )


def _in_sentence(label: str, following: str) -> bool:
    """Whether a word after "password" reads as prose, as in "password: ask the admin"."""
    return " is" in label or (following == " " and not label.endswith("="))


def _password(text: str, label: str) -> Secret:
    plain = len(text) < 6 or text.isdigit() or _is_words(text)
    return Secret("SECRET", text, label if plain else "")


def _cards(text: str, plain: bytes) -> Iterator[Secret]:
    for start, end in _runs(plain, b"0123456789 -", 14):
        for match in _DIGITS.finditer(text, start, end + 2):
            if _ISSUED.fullmatch(digits := re.sub(r"\D", "", match[0])):
                from stdnum import luhn

                if luhn.is_valid(digits):
                    yield Secret("CARD", match[0])
