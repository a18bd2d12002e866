"""A seat's or a judge's model, given as its differences from the study's."""

from colosseum.llm.settings import ModelSettings

_OF_THE_MODEL = {"context_tokens", "input_price", "output_price"}
_KEYS = {"api_key", "api_key_env"}


def overlay(base: ModelSettings, changes: ModelSettings | None) -> ModelSettings:
    """Prices do not carry over to another model, nor keys to another provider or address."""
    if changes is None:
        return base
    given = {name: getattr(changes, name) for name in changes.model_fields_set}
    dropped: set[str] = set()
    if base.name and given.get("name", base.name) != base.name:
        dropped |= _OF_THE_MODEL
        if _provider(changes.name or "") != _provider(base.name):
            dropped |= {"api_base", *_KEYS}
    if given.keys() & _KEYS or given.get("api_base", base.api_base) != base.api_base:
        dropped |= _KEYS
    kept = {name: getattr(base, name) for name in base.model_fields_set - dropped}
    return ModelSettings(**{**kept, **given})


def _provider(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""
