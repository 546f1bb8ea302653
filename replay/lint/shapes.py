"""Each message against its type in lsprotocol.

lsprotocol's own converter coerces what it reads, and guesses at unions. This walks its types
instead, as strictly as TypeScript would: a value may have more fields, and no other kind.
"""

from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import attrs
from lsprotocol import types

from .findings import Finding, Level, Message, quoted

# lsprotocol makes every result optional. The protocol lets none of these be null.
_NEVER_NULL = {
    "initialize",
    "textDocument/colorPresentation",
    "textDocument/diagnostic",
    "textDocument/documentColor",
    "window/showDocument",
    "workspace/applyEdit",
    "workspace/configuration",
    "workspace/diagnostic",
}
# Where the protocol allows more than lsprotocol does.
_WIDER: dict[Any, Any] = {(types.Diagnostic, "message"): Union[str, types.MarkupContent]}  # noqa: UP007
_WORK_DONE = {
    "begin": types.WorkDoneProgressBegin,
    "report": types.WorkDoneProgressReport,
    "end": types.WorkDoneProgressEnd,
}
_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    NoneType: ((NoneType,), "null"),
    bool: ((bool,), "a boolean"),
    int: ((int,), "an integer"),
    float: ((int, float), "a number"),
    str: ((str,), "a string"),
    list: ((list,), "an array"),
    dict: ((dict,), "an object"),
}


class _Problem(NamedTuple):
    """`text` starts with the path from the value that was checked, such as `.range.start is …`."""

    text: str
    level: Level = "fault"

    def below(self, step: str) -> "_Problem":
        return _Problem(step + self.text, self.level)


class _Field(NamedTuple):
    type: Any
    attribute: "attrs.Attribute[Any]"
    is_required: bool
    may_be_null: bool


def check_shape(message: Message) -> Iterator[Finding]:
    problems = [*_envelope(message), *(_reply if message.is_reply else _call)(message)]
    return (message.finding(each.level, "shape", each.text) for each in problems)


def _envelope(message: Message) -> Iterator[_Problem]:
    body = message.body
    if body.get("jsonrpc") != "2.0":
        given = quoted(body["jsonrpc"]) if "jsonrpc" in body else "missing"
        yield _Problem(f'jsonrpc is {given}, not "2.0"')
    if "method" in body:
        yield from _check("method", body["method"], str)
    if message.is_reply and "id" not in body:
        yield _Problem("it has neither a method nor an id")
    # Only an error may have no id: it answers a request that could not be read.
    elif "id" in body and not (body["id"] is None and "error" in body):
        yield from _check("id", body["id"], Union[int, str])  # noqa: UP007


def _call(message: Message) -> Iterator[_Problem]:
    params, known = message.params, types.METHOD_TO_TYPES.get(message.method)
    expected = known[2] if known else None
    if known:
        direction = types.message_direction(message.method)
        if direction != "both" and not direction.startswith(message.side):
            yield _Problem(f"a {message.side} may not send this")
        if message.is_request and not known[1]:
            yield _Problem("it has an id, but is a notification")
        if known[1] and not message.is_request:
            yield _Problem("it has no id, but is a request")
    if params is None:
        if expected and expected not in (types.InitializedParams, types.LSPAny):
            yield _Problem(f"params is {'null' if 'params' in message.body else 'missing'}")
        elif "params" in message.body:
            yield _Problem("params is null, where it should be an object or left out", "note")
    elif not isinstance(params, dict | list):
        yield _Problem(f"params is {quoted(params)}, not an object or an array")
    elif expected:
        yield from _check("params", params, expected)
        yield from _untyped_parts(message)
    elif known:
        yield _Problem(f"params is {quoted(params)}, but it takes none", "note")


def _untyped_parts(message: Message) -> Iterator[_Problem]:
    """The parts that lsprotocol leaves open, because their type depends on a value."""
    match message.method, message.params:
        case "$/progress", {"value": {"kind": str(kind)} as value} if kind in _WORK_DONE:
            yield from _check("params.value", value, _WORK_DONE[kind])
        case "client/registerCapability", {"registrations": list(registrations)}:
            for index, registration in enumerate(registrations):
                match registration:
                    case {"method": str(method), "registerOptions": dict(options)}:
                        known = types.METHOD_TO_TYPES.get(method)
                        name = f"params.registrations[{index}].registerOptions"
                        yield from _check(name, options, (known and known[3]) or Any)


def _reply(message: Message) -> Iterator[_Problem]:
    body = message.body
    if body.get("error") is not None:
        yield from _check("error", body["error"], types.ResponseError)
        if "result" in body:
            level: Level = "note" if body["result"] is None else "fault"
            yield _Problem("it has both a result and an error", level)
    elif "result" in body:
        if "error" in body:
            yield _Problem("error is null, where it should be left out", "note")
        yield from _result(message, body["result"])
    elif "id" in body:
        yield _Problem("it has neither a result nor an error")


def _result(message: Message, result: Any) -> Iterator[_Problem]:
    method, known = message.method, types.METHOD_TO_TYPES.get(message.method)
    if not (known and known[1] and message.request):
        return
    expected = _fields(known[1])["result"].type
    if expected is NoneType and result is not None:
        yield _Problem(f"result is {quoted(result)}, where it should be null", "note")
    elif result is None and (method in _NEVER_NULL or method.endswith("/resolve")):
        yield _Problem("result is null, which this method does not allow")
    else:
        yield from _check("result", result, expected)
    match method, message.request.params, result:
        case "workspace/configuration", {"items": list(items)}, list() if len(items) != len(result):
            yield _Problem(f"result has {len(result)} values for {len(items)} items")
        case "textDocument/diagnostic", dict(params), {"kind": "unchanged"}:
            if params.get("previousResultId") is None:
                yield _Problem('result.kind is "unchanged", but no previousResultId was given')
        case _, _, {"data": list(numbers)} if "semanticTokens" in method and len(numbers) % 5:
            yield _Problem(f"result.data has {len(numbers)} numbers, but a token takes 5")


def _check(name: str, value: Any, expected: Any) -> list[_Problem]:
    return [problem.below(name) for problem in _problems(value, expected)]


def _problems(value: Any, expected: Any) -> list[_Problem]:
    options = _options(expected)
    if Any in options:
        return []
    fitting = [each for each in options if type(value) in _KINDS[_kind(each)][0]]
    if not fitting:
        names = dict.fromkeys(_KINDS[_kind(each)][1] for each in options if each is not NoneType)
        return [_Problem(f" is {quoted(value)}, not {' or '.join(names)}")]
    if isinstance(value, dict) and len(fitting) > 1:
        # Else a change with a bad range would pass for a change of the whole text.
        ranged = [each for each in fitting if "range" in value and "range" in _fields(each)]
        fitting = sorted(ranged or fitting, key=lambda each: len(value.keys() - _fields(each)))
    attempts = []
    for option in fitting:
        attempts.append(_within(value, option))
        if not _faults(attempts[-1]):
            break
    return min(attempts, key=_faults)


def _within(value: Any, expected: Any) -> list[_Problem]:
    """The problems of a value that is of the right JSON kind."""
    origin, arguments = get_origin(expected), get_args(expected)
    if isinstance(value, list):
        if origin is tuple and len(value) != len(arguments):
            return [_Problem(f" has {len(value)} items, not {len(arguments)}")]
        return [
            problem.below(f"[{index}]")
            for index, item in enumerate(value)
            for problem in _problems(item, arguments[0])
        ]
    if isinstance(value, dict) and origin:
        return [p for key, item in value.items() for p in _check(f".{key}", item, arguments[1])]
    if isinstance(value, dict):
        return [p.below(f".{n}") for n, f in _fields(expected).items() for p in _field(value, n, f)]
    allowed = _values(expected)
    return [_not_among(value, allowed)] if allowed and value not in allowed else []


def _field(parent: dict[str, Any], name: str, field: _Field) -> list[_Problem]:
    if name not in parent:
        return [_Problem(" is missing")] if field.is_required else []
    value, attribute = parent[name], field.attribute
    if value is None and not (field.is_required or field.may_be_null):
        return [_Problem(" is null, where it should be left out", "note")]
    if isinstance(attribute.default, str) and value != attribute.default:
        return [_not_among(value, [attribute.default])]
    problems = _problems(value, field.type)
    if name == "valueSet":  # This is where a peer announces values that are newer than ours.
        return [each for each in problems if not each.text.startswith("[")]
    if not problems and type(value) is int and attribute.validator:
        try:
            attribute.validator(parent, attribute, value)
        except ValueError:
            return [_Problem(f" is {value}, which is {'negative' if value < 0 else 'too large'}")]
    return problems


def _not_among(value: Any, allowed: Sequence[Any]) -> _Problem:
    choices = (
        " or ".join(map(quoted, allowed)) if len(allowed) < 6 else "a value of its enumeration"
    )
    return _Problem(f" is {quoted(value)}, not {choices}")


def _faults(problems: list[_Problem]) -> int:
    return sum(problem.level == "fault" for problem in problems)


@cache
def _options(expected: Any) -> tuple[Any, ...]:
    return get_args(expected) if get_origin(expected) is Union else (expected,)


@cache
def _values(expected: Any) -> list[Any]:
    """The values of an enumeration, or none for any other type."""
    if isinstance(expected, type) and issubclass(expected, Enum):
        return [each.value for each in expected]
    return list(get_args(expected)) if get_origin(expected) is Literal else []


@cache
def _kind(expected: Any) -> Any:
    """The key in `_KINDS` for a type that is no union."""
    if values := _values(expected):
        return type(values[0])
    if expected in _KINDS:
        return expected
    return list if get_origin(expected) in (Sequence, list, tuple) else dict


@cache
def _fields(structure: Any) -> dict[str, _Field]:
    """By their names in JSON. A map, or an object that may hold anything, has none."""
    if not attrs.has(structure):
        return {}
    hints, fields = get_type_hints(structure), {}
    for attribute in attrs.fields(structure):
        first, *rest = attribute.name.split("_")
        hint = _WIDER.get((structure, attribute.name), hints[attribute.name])
        fields[first + "".join(map(str.title, rest))] = _Field(
            hint,
            attribute,
            is_required=attribute.default is not None,
            may_be_null=Any in _options(hint)
            or types.is_special_property(structure, attribute.name),
        )
    return fields
