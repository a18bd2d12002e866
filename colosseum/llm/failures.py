"""Sorts the errors of many providers by what should happen next."""

import contextlib
import math
import re
import socket
import ssl
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NotRequired, TypedDict

from colosseum.llm.redaction import redact_error

Cause = Literal[
    "key",
    "unknown_model",
    "quota",
    "daily_quota",
    "thinking_budget",
    "context",
    "content_policy",
    "refused",
    "rate_limit",
    "timeout",
    "unreachable",
    "connection",
    "server",
    "unsupported",
    "broken_off",
    "misplaced",
]
"""`refused` is a request that the server will not take, and `unsupported` one that litellm will
not send. `misplaced` is an answer that came as reasoning.
"""


class Bill(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    invoiced: NotRequired[bool]
    """Whether the cost is the provider's own figure, which no price list overrides."""


class Failure(TypedDict):
    """An attempt that got no reply."""

    error: Cause
    detail: str
    retry_after: float | None
    bill: NotRequired[Bill]
    """What the attempt used all the same, where the provider says."""


_KEY = re.compile(
    r"(invalid|incorrect|missing)[\w -]{0,20}(api.?key|credentials)|api.?key.{0,30}"
    r"(not valid|invalid|must be set|expired)|unable to locate credentials"
)
_QUOTA = re.compile(
    r"insufficient.(quota|credits|balance|funds)|credit balance|billing.hard.limit"
    r"|specified (workspace )?api usage limits|spend(ing)? (limit|cap)|key limit exceeded"
)
_DAILY = re.compile(r"quotaid\W+[\w-]*perday|(tokens|requests|models).per.day")
_RETRY_DELAY = re.compile(r"retrydelay\W+(\d{1,9}(?:\.\d+)?)s")
_MODERATED = re.compile(
    r"requires moderation|(input|prompt) was flagged|responsibleaipolicyviolation"
    r"|content management policy|code\W+content_filter\b"
)
_THINKING_BUDGET = re.compile(r"max_tokens.{0,30}greater than.{0,20}budget_tokens")
_LINK = re.compile(r"https?://\S+")
# Google uses OpenAI's words for a spent account when only the minute's allowance is spent.
_PASSING = re.compile(r"retry|per.?min")
_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such) model|not a valid model|model identifier is invalid"
    r"|model:? \S+ (was |is )?(not found|does not exist)"
)
_CONTEXT = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|too many (input )?tokens"
    r"|maximum (number of tokens|model length)"
)


def describe(error: BaseException, secrets: list[str]) -> Failure:
    chain = list(_chain(error))
    detail = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception - )+", "", str(error))
    detail = " ".join(redact_error(detail, secrets)[:2000].split())[:500]
    # litellm keeps the server's message but not its error code, which the causes still hold.
    said = " ".join(f"{str(link)[:4000]} {_body(link)[:4000]}" for link in chain).lower()
    said = _LINK.sub("", said)
    wait = _retry_after(error)
    if wait is None and (delay := _RETRY_DELAY.search(said)):
        wait = float(delay[1])
    return Failure(
        error=_cause(chain, said, wait), detail=detail or type(error).__name__, retry_after=wait
    )


def _cause(chain: list[BaseException], said: str, wait: float | None) -> Cause:
    kinds = " ".join(type(link).__name__ for link in chain)
    status = getattr(chain[0], "status_code", None)
    # litellm reports all failures of the connection as status 500.
    no_route = (ConnectionRefusedError, socket.gaierror, ssl.SSLCertVerificationError)
    if re.search(r"\bConnect(Error|Timeout)", kinds) or any(isinstance(e, no_route) for e in chain):
        return "unreachable"
    if "Timeout" in kinds:
        return "timeout"
    if "UnsupportedParamsError" in kinds:
        return "unsupported"
    # This comes early because the error may quote the prompt.
    if status in (400, 403) and _MODERATED.search(said):
        return "content_policy"
    if _THINKING_BUDGET.search(said):
        return "thinking_budget"
    if status == 402 or _QUOTA.search(said):
        return "quota"
    if status in (401, 403) or _KEY.search(said):
        return "key"
    # Groq's day is a sliding one, so it names a wait that is worth it. Gemini's wait is not.
    if status == 429 and _DAILY.search(said) and (wait is None or "quotaid" in said):
        return "daily_quota"
    if status == 429 and "request too large" in said:
        return "context"
    if status == 429:
        spent = "exceeded your current quota" in said and wait is None and not _PASSING.search(said)
        return "quota" if spent else "rate_limit"
    if status in (404, 405) or (status in (400, 422) and _MODEL.search(said)):
        return "unknown_model"
    if status == 413 or "ContextWindowExceeded" in kinds or _CONTEXT.search(said):
        return "context"
    if "ContentPolicyViolation" in kinds:
        return "content_policy"
    # Groq answers 400 when the model garbles a tool call, which another sample may not.
    if "tool_use_failed" in said:
        return "server"
    if status in (400, 415, 422, 501):
        return "refused"
    return "connection" if re.search("Connection|ReadError|Protocol", kinds) else "server"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _body(error: BaseException) -> str:
    try:
        return str(getattr(getattr(error, "response", None), "text", ""))
    except RuntimeError:
        # httpx raises this for a body that was never read.
        return ""


def _retry_after(error: BaseException) -> float | None:
    headers: Any = getattr(error, "litellm_response_headers", None) or {}
    with contextlib.suppress(ValueError):
        if 0 <= (milliseconds := float(headers.get("retry-after-ms", ""))) < math.inf:
            return milliseconds / 1000
    given = headers.get("retry-after")
    if given is None:
        return None
    try:
        seconds = float(given)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
