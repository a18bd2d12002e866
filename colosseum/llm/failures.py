"""Sorts the errors of many providers by what should happen next."""

import math
import re
import socket
import ssl
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any, Literal, TypedDict

from colosseum.llm.redaction import redact_error

Cause = Literal[
    "key",
    "unknown_model",
    "quota",
    "context",
    "content_policy",
    "refused",
    "rate_limit",
    "timeout",
    "unreachable",
    "connection",
    "server",
]


class Failure(TypedDict):
    """An attempt that got no reply."""

    error: Cause
    detail: str
    retry_after: float | None


_KEY = re.compile(
    r"(invalid|incorrect|missing)[\w -]{0,20}(api.?key|credentials)|api.?key.{0,30}"
    r"(not valid|invalid|must be set|expired)|unable to locate credentials"
)
_QUOTA = re.compile(r"insufficient.(quota|credits|balance|funds)|credit balance|billing.hard.limit")
# Google uses OpenAI's words for a spent account when only the minute's allowance is spent.
_PASSING = re.compile(r"retry|per.?min")
_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such) model|not a valid model"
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
    said = " ".join(f"{str(link)[:2000]} {_body(link)[:2000]}" for link in chain).lower()
    wait = _retry_after(error)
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
    if status == 402 or _QUOTA.search(said):
        return "quota"
    if status in (401, 403) or _KEY.search(said):
        return "key"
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
