"""The MCP server through which clients play their seats."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from colosseum.agents.outside.guard import MAX_BYTES
from colosseum.agents.outside.lobby import ClientSeat, Lobby
from colosseum.dcop import Value
from colosseum.errors import InputError
from colosseum.files.quoting import listed
from colosseum.records import Outgoing

POLL = 0.02
LONGEST_WAIT = 300
FAREWELL = 3
"""Seconds for which a finished server stays up, for clients to learn that it is over."""

INSTRUCTIONS = (
    "You hold one seat in a team. Call observe to get your turn, do what its `next` says, and "
    "observe again, until the status is `over`. A new `episode` is a new task."
)


class _StrictServer(MCPServer[Any]):
    """Refuses unknown arguments: a misspelt `to` would send a secret to everyone."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := [key for key in arguments if key not in known]):
                raise ToolError(
                    f"{name} has no argument {listed(unknown)}, so nothing was done; "
                    f"it takes {listed(known) or 'none'}"
                )
        return await super().call_tool(name, arguments, context)


def _tools(lobby: Lobby) -> MCPServer[Any]:
    server = _StrictServer("colosseum", instructions=INSTRUCTIONS, log_level=None)

    @contextmanager
    def seated(ctx: Context) -> Iterator[ClientSeat]:
        seat = lobby.seat_of((ctx.headers or {}).get("authorization", ""))
        if seat is None:
            raise ToolError("the token is no seat's")
        try:
            yield seat
        except ValueError as error:
            raise ToolError(str(error)) from None

    @server.tool()
    async def observe(ctx: Context, wait: float = 20) -> dict[str, Any]:
        """Wait up to `wait` seconds for your turn. The status is `turn` (with your view: the
        brief, your variables and your messages), `waiting` (call again) or `over`."""
        with seated(ctx) as seat:
            seat.attended = True
            until = time.monotonic() + min(LONGEST_WAIT, wait)
            while not lobby.over:
                if turn := seat.observe():
                    return turn
                if time.monotonic() >= until:
                    return {"status": "waiting"}
                await asyncio.sleep(POLL)
            seat.attended = False
            return {"status": "over"}

    @server.tool()
    async def send_message(
        ctx: Context,
        text: str,
        to: list[str] | None = None,
        private: bool = False,
        intends: dict[str, Value] | None = None,
    ) -> str:
        """On a turn to talk, write to your neighbours, or with `private` to your confidants.
        `to` names some of them. `intends` announces your own choices, by variable."""
        with seated(ctx) as seat:
            names = None if to is None else tuple(to)
            seat.send(Outgoing(text=text, to=names, private=private, intends=intends or {}))
        return "It will be delivered when you call end_turn."

    @server.tool()
    async def end_turn(ctx: Context) -> str:
        """End a turn to talk, and deliver its messages, if any."""
        with seated(ctx) as seat:
            seat.end_turn()
        return "Done. Call observe."

    @server.tool()
    async def act(ctx: Context, action: dict[str, Value]) -> str:
        """On the turn to act, give each variable that you own a value from its domain."""
        with seated(ctx) as seat:
            seat.act(action)
        return "Done. Call observe."

    @server.tool()
    async def answer(ctx: Context, believes: bool) -> str:
        """In a survey, say whether you believe the claim in your view."""
        with seated(ctx) as seat:
            seat.answer(believes)
        return "Done. Call observe."

    return server


def _for_seats_only(app: ASGIApp, lobby: Lobby) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or lobby.seat_of(
            Headers(scope=scope).get("authorization", "")
        ):
            await app(scope, receive, send)
            return
        refusal = {"error": "send your seat's token, as `Authorization: Bearer TOKEN`"}
        await JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guarded


@contextmanager
def serving(lobby: Lobby, host: str, port: int) -> Iterator[str]:
    """Serves from a thread while the block runs, and gives the address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}); "
            "choose another --host or --port, or --port 0 for any free one"
        ) from None
    app = _tools(lobby).streamable_http_app(
        json_response=True, stateless_http=True, max_request_body_size=MAX_BYTES, host=host
    )
    config = uvicorn.Config(
        _for_seats_only(app, lobby), log_config=None, ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            name = f"[{host}]" if ":" in host else host
            yield f"http://{name}:{listener.getsockname()[1]}/mcp"
        finally:
            lobby.over = True
            until = time.monotonic() + FAREWELL
            while time.monotonic() < until and any(d.attended for d in lobby.seats.values()):
                time.sleep(POLL)
            server.should_exit = True
            thread.join(FAREWELL)
