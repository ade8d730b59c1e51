"""Frozen dataclasses to and from JSON values. The fields' annotations are the only schema.

A field may be a str, int, float, bool, Literal, dataclass, tuple, Mapping, Any, or a union of these.
`Annotated[type, test]` also puts its value to a test. A field that has a default may be absent from the JSON.
"""

from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

Record = TypeVar("Record")

OTHER_KEYS = {"other_keys": True}  # metadata of a Mapping field that holds every key that no other field is named for


class Mismatch(ValueError):
    """A JSON value is not of the annotated type."""


def to_json(value: Any) -> Any:
    """New dictionaries and lists throughout, so changing them changes nothing in `value`."""
    if is_dataclass(value):
        content: dict[str, Any] = {}
        for field in fields(value):
            part = to_json(getattr(value, field.name))
            content |= part if _holds_other_keys(field) else {field.name: part}
        return content
    if isinstance(value, Mapping):
        return {key: to_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(part) for part in value]
    return value


def from_json(kind: type[Record], content: Any) -> Record:
    """Raises Mismatch."""
    return _parsed(kind, content)


def _parsed(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin is Annotated:
        parsed = _parsed(arguments[0], value)
        _require(all(test(parsed) for test in arguments[1:]))
        return parsed
    if origin is Literal:
        _require(value in arguments)
        return value
    if origin in (Union, UnionType):
        return _first_match(arguments, value)
    if origin is tuple:
        _require(isinstance(value, list))
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        _require(len(kinds) == len(value))
        return tuple(map(_parsed, kinds, value))
    if origin is Mapping:
        _require(isinstance(value, dict))
        return {key: _parsed(arguments[1], part) for key, part in value.items()}
    if is_dataclass(kind):
        return _record(kind, value)
    _require(isinstance(value, int | float if kind is float else kind))
    return value


def _first_match(kinds: tuple[Any, ...], value: Any) -> Any:
    for kind in kinds:
        try:
            return _parsed(kind, value)
        except Mismatch:
            continue
    raise Mismatch


def _record(kind: Any, content: Any) -> Any:
    _require(isinstance(content, dict))
    named = {field.name for field in fields(kind) if not _holds_other_keys(field)}
    values = {}
    for field in fields(kind):
        if _holds_other_keys(field):
            values[field.name] = _parsed(field.type, {key: part for key, part in content.items() if key not in named})
        elif field.name in content:
            values[field.name] = _parsed(field.type, content[field.name])
        else:
            _require(field.default is not MISSING or field.default_factory is not MISSING)
    return kind(**values)


def _holds_other_keys(field: Field[Any]) -> bool:
    return field.metadata == OTHER_KEYS


def _require(condition: bool) -> None:
    if not condition:
        raise Mismatch
