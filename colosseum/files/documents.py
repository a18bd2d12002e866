"""JSON and YAML files as plain data, and that data as pydantic models."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from colosseum.errors import InputError
from colosseum.files.json_text import parse_json
from colosseum.files.packed import suffix_of
from colosseum.files.text import read_text, unfenced
from colosseum.files.validation import explain, mend_spelling

M = TypeVar("M", bound=BaseModel)


def read_document(path: Path) -> Any:
    """The one JSON or YAML document in a file."""
    documents = read_documents(path)
    _, value = next(documents)
    if second := next(documents, None):
        raise InputError(f"{second[0]}: a second document starts here; keep one in the file")
    return value


def read_documents(path: Path) -> Iterator[tuple[str, Any]]:
    """Each document of a JSON, JSON Lines or YAML file, after its place for error messages.

    There is always at least one: an empty file is an InputError.
    """
    empty = True
    for document in _parse(unfenced(read_text(path)), path):
        empty = False
        yield document
    if empty:
        raise InputError(f"{path}: the file is empty; expected JSON or YAML")


def _parse(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    name, suffix = str(path), suffix_of(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return parse_json(text, name)
    from colosseum.files.yaml_text import parse_yaml

    if not text.lstrip().startswith(("{", "[")):
        return parse_yaml(text, name)
    try:
        return iter(list(parse_json(text, name)))
    except InputError as not_json:
        # YAML reads `{"a": NaN}` as text, so JSON's refusal stands unless the name says YAML.
        if suffix in (".yaml", ".yml"):
            return parse_yaml(text, name)
        raise not_json from None


def validate(model: type[M], data: Any, place: str) -> M:
    """The data as a model, or an InputError with the place, the field, the value and the cure."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(explain(model, data, error, place)) from None


def validate_as_typed(model: type[M], data: Any, place: str) -> M:
    """The same, but our own keys and words may be in any letter case, and have spaces around them.

    The data is changed in place. This is not for settings, whose keys are screened as written.
    """
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            if not mend_spelling(model, data, error):
                raise InputError(explain(model, data, error, place)) from None
