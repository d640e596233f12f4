"""The rows of JSON files, and of the files in which chatbot tools keep their intents."""

import json
import re
from collections.abc import Iterator
from typing import Any

from routing_lib.errors import InputError

Item = tuple[str, int, dict[str, Any] | str]
"""A "line" or an "item", its number, and its fields or else what is wrong with it."""

_SHAPES = 'one object a line, an array of objects, or {"intents": [{"tag": …, "patterns": […]}]}'
# [Paris](city), [Paris]{"entity": "city"} and [Paris][{"entity": "city"}, …]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]+\}\])")


def json_items(name: str, lines: Iterator[str]) -> Iterator[Item]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    number, text = next(filled, (0, "[]"))
    value = _parse(text)
    if isinstance(value, Exception):  # the first line is only the start of one document
        value = _parse(text + "".join(lines))
    if isinstance(value, Exception):
        number += getattr(value, "lineno", 1) - 1
        raise InputError(f"{name}, line {number}: {_fields(value)}")
    if isinstance(value, dict) and any(map(_is_object, _listed(value.get("intents")))):
        value = _examples(name, value["intents"], "tag", "patterns")
    if isinstance(value, list):
        yield from (("item", place, _fields(item)) for place, item in enumerate(value, 1))
    else:
        yield "line", number, _fields(value)
    yield from (("line", number, _fields(_parse(line))) for number, line in filled)


def check_shape(name: str, rows: list[dict[str, Any]]) -> None:
    """Refuse a file that is one object with rows somewhere inside it."""
    if len(rows) == 1 and any(isinstance(value, list | dict) for value in rows[0].values()):
        raise InputError(
            f"{name}: This JSON is one object with the keys {list(rows[0])[:20]}. "
            f"The shapes that are read are {_SHAPES}."
        )


def rasa_items(name: str, lines: Iterator[str]) -> Iterator[Item]:
    import yaml

    text = "".join(lines)
    try:
        document = yaml.load(text, yaml.BaseLoader)  # builds only strings, so "no" stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name}: This is not YAML: {error}") from error
    if not isinstance(document, dict) or not isinstance(document.get("nlu"), list):
        raise InputError(f"{name}: A YAML file must be Rasa's nlu.yml, with its `nlu:` list.")
    intents = [entry for entry in document["nlu"] if _is_object(entry) and "intent" in entry]
    for intent in intents:
        examples = intent.get("examples", "")
        if isinstance(examples, str):
            listed = [line.strip() for line in examples.split("\n")]
            intent["examples"] = [line[1:] for line in listed if line.startswith("-")]
    for place, row in enumerate(_examples(name, intents, "intent", "examples"), 1):
        yield "item", place, _fields(row | {"query": _ENTITY.sub(r"\1", row["query"])})


def _examples(name: str, intents: list[Any], label: str, examples: str) -> list[dict[str, Any]]:
    rows = []
    for place, intent in enumerate(intents, 1):
        fields = intent if _is_object(intent) else {}
        texts = [t.get("text") if _is_object(t) else t for t in _listed(fields.get(examples))]
        if examples not in fields or not all(type(t) is str for t in [fields.get(label), *texts]):
            raise InputError(
                f"{name}, intent {place}: Each intent needs a name as {label!r} "
                f"and a list of texts as {examples!r}."
            )
        rows += [{"query": text, "routes": [fields[label]]} for text in texts]
    return rows


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse(text: str) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        return error


def _fields(value: Any) -> dict[str, Any] | str:
    if isinstance(value, Exception):
        return f"This is not JSON ({getattr(value, 'msg', value)})."
    if not isinstance(value, dict):
        return f"This JSON is not an object. The shapes that are read are {_SHAPES}."
    return {key: _tidy(field) for key, field in value.items()}


def _tidy(value: Any) -> Any:
    """Text as a CSV cell would give it. pandas cannot hold the half of an emoji that JSON can."""
    if not isinstance(value, str):
        return value
    return value.encode(errors="replace").decode().replace("\r\n", "\n").strip()
