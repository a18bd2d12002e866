"""A pydantic class as the form of a model's reply."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from colosseum.errors import InputError

F = TypeVar("F", bound=BaseModel)


def schema_of(form: type[BaseModel]) -> dict[str, Any]:
    """With no references and every field required, as providers' strict modes need."""
    whole = form.model_json_schema()

    def strict(part: dict[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
        if name := part.get("$ref", "").rpartition("/")[2]:
            if name in within:
                raise InputError(f"the form {name} holds itself; use a list in its place")
            return strict(whole["$defs"][name], (*within, name))
        own = {k: v for k, v in part.items() if k not in ("$defs", "title", "default", "const")}
        if "const" in part:
            own["enum"] = [part["const"]]
        if "items" in own:
            own["items"] = strict(own["items"], within)
        if "anyOf" in own:
            own["anyOf"] = [strict(each, within) for each in own["anyOf"]]
        if "properties" in own:
            fields = {k: strict(v, within) for k, v in own["properties"].items()}
            own |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return own

    return strict(whole, ())


def filled_in(form: type[F], reply: dict[str, Any]) -> F:
    """The error's text is sent to the model, so it leaves out pydantic's versioned links."""
    try:
        return form.model_validate(reply)
    except ValidationError as error:
        slips = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ValueError("; ".join(slips)) from None
