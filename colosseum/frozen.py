"""The base classes of all our data, and the versions of the formats that we store."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

VERSIONS = {
    "problem": 2, "episode": 2, "study": 1, "result": 3, "summary": 3, "replay": 2, "verdicts": 3,
    "market": 1, "procurement": 1, "scheduling": 1, "pricing": 1, "equality": 1, "patience": 1,
    "collusiveness": 1, "negotiation": 1,
}  # fmt: skip
"""The latest of each `colosseum.NAME/VERSION`."""


def why_too_new(given: object) -> str | None:
    """None unless this names one of our formats, in a version that a later release wrote."""
    named = re.fullmatch(r"colosseum\.(\w+)/([0-9]{1,9})", str(given))
    if not named or named[1] not in VERSIONS or int(named[2]) <= VERSIONS[named[1]]:
        return None
    latest = f"colosseum.{named[1]}/{VERSIONS[named[1]]}"
    return f'the format is "{given}", not "{latest}"; upgrade Colosseum to read it'


class Frozen(BaseModel):
    """Immutable data that refuses fields it does not know. A field's docstring describes it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=True,
    )


class Stored(Frozen):
    """Data that names its format. Another kind of file, or a newer version, is refused by name."""

    format: str

    @field_validator("format", mode="before")
    @classmethod
    def _check_format(cls, given: Any) -> Any:
        current = cls.model_fields["format"].default
        if given == current:
            return given
        if str(given).partition("/")[0] != current.partition("/")[0]:
            cure = "this is another kind of file"
        elif reason := why_too_new(given):
            raise ValueError(reason)
        else:
            cure = "there is no such version"
        raise ValueError(f'the format is "{given}", not "{current}"; {cure}')
