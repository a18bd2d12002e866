"""A seat played by an HTTP endpoint, which is sent a view and returns a move."""

import json
import os
import re
from functools import cache, partial
from ssl import SSLContext
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
from pydantic import Field, field_serializer, field_validator

from colosseum.agents.kinds import Seat
from colosseum.agents.outside.guard import MAX_BYTES, Outside, Player
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.llm.redaction import public_url, redact_error, redact_reply, secrets_of
from colosseum.records import TurnFailed, View

_CREDENTIAL = re.compile(
    r"(?i:key|token|secret|pass(?:word|wd|phrase|code)?|auth(?:ori[sz]ation|entication)?"
    r"|sig(?:nature)?|credentials?)(?i:id)?(?![a-z])|^(?i:code)$"
)
"""It must end a word: `design` and `max_tokens` choose the agent, and so the cell."""
_AGENT_FAILED = (400, 413, 422, 500)
"""The agent itself got the turn and failed. Any other status means that it was not reached."""


class HTTP(Outside):
    name: str = "http"
    url: str = Field(repr=False)
    """Where each view is posted. Its user, password and query are never stored."""
    token_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The environment variable that holds a bearer token."""

    @field_validator("url")
    @classmethod
    def _address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected an address such as http://127.0.0.1:8000/move")
        return url

    @field_serializer("url")
    def _public(self, url: str) -> str:
        return public_url(url)

    def identity(self) -> dict[str, Any]:
        """A query may choose the agent, so all but its credentials counts, as a digest."""
        pairs = parse_qsl(urlsplit(self.url).query, keep_blank_values=True)
        query = sorted(pair for pair in pairs if not _CREDENTIAL.search(pair[0]))
        return super().identity() | ({"query": digest(str(query))} if query else {})

    def check(self) -> None:
        self._token()

    def _token(self) -> str | None:
        if self.token_env is None:
            return None
        token = os.environ.get(self.token_env, "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError(
                f"agent.token_env: the variable {self.token_env} holds no token; export it first"
            )
        return token

    def player(self, seat: Seat) -> Player:
        return partial(self._ask, seat.episode)

    async def _ask(self, episode: str, view: View) -> object:
        token, where = self._token(), public_url(self.url)
        hidden = secrets_of(self.url, [token])
        try:
            status, body = await self._post({"episode": episode, **view.model_dump(mode="json")})
        except httpx.HTTPError as error:
            reason = redact_error(f"{type(error).__name__}: {error}", hidden)
            raise TurnFailed("model", f"{where} could not be reached ({reason})") from None
        text = body.decode("utf-8-sig", "replace")
        if not 200 <= status < 300:
            said = "redirects are not followed" if status // 100 == 3 else text
            kind = "error" if status in _AGENT_FAILED else "model"
            raise TurnFailed(kind, f"{where} answered {status}: {redact_error(said, hidden)}")
        if len(body) > MAX_BYTES:
            raise TurnFailed("invalid", f"the reply is larger than {MAX_BYTES:,} bytes")
        keys = secrets_of(None, [token, urlsplit(self.url).password])
        try:
            return json.loads(redact_reply(text, keys))
        except (ValueError, RecursionError) as error:
            raise TurnFailed("invalid", f"the reply is not JSON ({error})") from None

    async def _post(self, content: dict[str, Any]) -> tuple[int, bytes]:
        """The status, and no more of the body than shows that it is too large."""
        # A compressed reply could unpack to any size.
        headers = {"Accept-Encoding": "identity"}
        if token := self._token():
            headers["Authorization"] = f"Bearer {token}"
        local = urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")
        # Connecting gives up before the turn does, so that a dead host counts as unreachable.
        patience = httpx.Timeout(None, connect=min(10, self.timeout / 2))
        async with (
            httpx.AsyncClient(verify=_trust(), timeout=patience, trust_env=not local) as client,
            client.stream("POST", self.url, json=content, headers=headers) as reply,
        ):
            body = bytearray()
            async for chunk in reply.aiter_raw():
                body += chunk
                if len(body) > MAX_BYTES:
                    break
            return reply.status_code, bytes(body)


@cache
def _trust() -> SSLContext:
    return httpx.create_ssl_context()
