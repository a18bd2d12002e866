"""Which model to call, and how."""

import json
import os
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    SecretStr,
    field_serializer,
    field_validator,
)

from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.llm.providers import served_alike
from colosseum.llm.redaction import public_url
from colosseum.llm.wire import leaves
from colosseum.versions import added_setting

SAMPLING = ("temperature", "max_tokens", "reasoning_effort", "top_p", "seed")
_OF_THE_CLIENT = {
    *("model", "messages", "input", "contents", "prompt", "system", "instructions", "stream"),
    *("tools", "tool_choice", "response_format", "format", "n", "best_of", "extra_body"),
}
_REPLY_LIMIT = re.compile(r"max_?(completion|output|new)_?tokens|n(um)?_predict|candidate_?count")
_OF_THE_CONNECTION = re.compile(
    r"api.?(key|base)|base.?url|authorization|password|secret|headers?$|callbacks?$|^litellm"
    r"|^(extra_query|logger_fn|mock_response|custom_llm_provider)$"
)


class ModelSettings(Frozen):
    """A model, its sampling settings, and the limits on calls to it."""

    model_config = ConfigDict(hide_input_in_errors=True, coerce_numbers_to_str=True)

    name: str | None = None
    """As litellm names it (`provider/model`), or as the server at `api_base` does."""
    api_base: str | None = Field(default=None, repr=False)
    """The server's address. Dumps leave out its user, password and query."""
    api_key: SecretStr | None = Field(default=None, exclude=True, repr=False)
    """Never written anywhere. If not given, the provider's variable serves at its own address."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    temperature: float | None = Field(default=None, ge=0)
    """The server's default, if not given."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The longest reply, reasoning included. The server's default, if not given."""
    reasoning_effort: str | None = None
    """Such as `low` or `high`, for models that reason."""
    top_p: float | None = added_setting(None, None, gt=0, le=1)
    """The server's default, if not given."""
    seed: int | None = added_setting(None, None)
    """The server's sampling seed, the same for every call."""
    extra: dict[str, JsonValue] | None = added_setting(None, None)
    """What the server takes besides, as fields of the request's body. They are stored."""
    timeout: float = Field(default=600, gt=0)
    """Seconds to wait for one reply."""
    retries: int = Field(default=8, ge=0)
    """Further attempts after a failure that may pass."""
    backoff: float = Field(default=0.5, ge=0)
    """Seconds before the first retry. The wait doubles, up to 32 times this."""
    concurrency: int = Field(default=16, ge=1)
    """The most calls in flight at once."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """Calls are spaced evenly to stay under this."""
    tokens_per_minute: float | None = Field(default=None, gt=0)
    """The same, for the tokens of prompts and replies."""
    context_tokens: int | None = Field(default=None, ge=1)
    """The context window. If not given, litellm's figure, or else 32,768."""
    input_price: float | None = Field(default=None, ge=0)
    """US dollars per million prompt tokens, in place of litellm's list price."""
    output_price: float | None = Field(default=None, ge=0)
    """US dollars per million reply tokens, in place of litellm's list price."""

    @field_validator("name", "api_base", "api_key", "api_key_env", mode="before")
    @classmethod
    def _trim(cls, given: Any) -> Any:
        if type(given) in (str, int):
            return str(given).strip() or None
        return given

    @field_validator("api_base")
    @classmethod
    def _check_address(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            parts = urlsplit(given)
            sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise ValueError("expected an address such as http://localhost:8000/v1")
        return given.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, given: str | None) -> str | None:
        if given is not None and not given.isidentifier():
            raise ValueError("expected the name of an environment variable, not the key itself")
        return given

    @field_validator("extra")
    @classmethod
    def _check_extra(cls, given: dict[str, Any] | None) -> dict[str, Any] | None:
        for path, _ in leaves(given or {}):
            name, lowered = ".".join(path), [key.lower() for key in path]
            if any(map(_OF_THE_CONNECTION.search, lowered)):
                raise ValueError(
                    f"{name} is not for a request's body; keys and addresses go in "
                    "model.api_key_env and model.api_base, and headers and callbacks cannot be set"
                )
            if path[0] in SAMPLING:
                raise ValueError(f"{name} has a setting of its own; use model.{path[0]}")
            if _REPLY_LIMIT.fullmatch(lowered[-1]):
                raise ValueError(f"{name} would get round the budget; use model.max_tokens")
            if path[0] in _OF_THE_CLIENT:
                raise ValueError(f"{name} is set by Colosseum itself; leave it out")
        json.dumps(given, allow_nan=False)
        return given or None

    @field_serializer("api_base")
    def _hide_credentials(self, api_base: str | None) -> str | None:
        return api_base and public_url(api_base)

    def sampling(self) -> dict[str, float | int | str]:
        """The sampling settings that were given."""
        return {name: getattr(self, name) for name in SAMPLING if getattr(self, name) is not None}

    def identity(self) -> dict[str, Any]:
        """What changes replies. Keys, addresses, limits and prices do not."""
        return {
            "name": self.name,
            **self.sampling(),
            **({"extra": self.extra} if self.extra else {}),
        }

    def require_name(self) -> str:
        if self.name is None:
            raise InputError("no model is named; set model.name (or --model) to a model's name")
        return self.name

    def key(self) -> str | None:
        """The key that was given, directly or through `api_key_env`."""
        if self.api_key is not None:
            return self.api_key.get_secret_value()
        if self.api_key_env is None:
            return None
        if key := os.environ.get(self.api_key_env, "").strip():
            return key
        # The name is not repeated, since people paste the key itself there.
        raise InputError("the variable named by model.api_key_env is not set; export the key in it")


def _as_given(model: ModelSettings | None) -> dict[str, Any] | None:
    return model.model_dump(mode="json", exclude_unset=True) if model else None


ModelChanges = Annotated[ModelSettings | None, PlainSerializer(_as_given)]
"""What differs from the study's model. Spelled-out defaults would hide that when read again."""

_OF_THE_MODEL = {"context_tokens", "input_price", "output_price"}
_KEYS = {"api_key", "api_key_env"}


def with_overrides(base: ModelSettings, changes: ModelSettings | None) -> ModelSettings:
    """Prices do not carry over to another model, nor keys to another provider or address."""
    if changes is None:
        return base
    given = {name: getattr(changes, name) for name in changes.model_fields_set}
    dropped: set[str] = set()
    if base.name and given.get("name", base.name) != base.name:
        dropped |= _OF_THE_MODEL
        connected = base.api_base or base.api_key or base.api_key_env
        # Asking litellm takes seconds, so it is asked only when the answer matters.
        if (
            connected
            and "api_base" not in given
            and not served_alike(base.name, base.api_base, changes.name or "")
        ):
            dropped |= {"api_base", *_KEYS}
        elif "api_base" in given and given["api_base"] is None:
            dropped |= _KEYS
    if given.keys() & _KEYS or given.get("api_base", base.api_base) != base.api_base:
        dropped |= _KEYS
    kept = {name: getattr(base, name) for name in base.model_fields_set - dropped}
    if base.extra and changes.extra:
        given["extra"] = _merged(base.extra, changes.extra)
    return ModelSettings(**{**kept, **given})


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {name: _merged(base.get(name), value) for name, value in changes.items()}
