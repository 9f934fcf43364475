"""Dataclasses to JSON with attachments, and back.

What is built depends only on the annotations of the class that the caller asks for. The data can
choose among the classes of a union, and can name no other.
"""

from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from math import isfinite
from types import NoneType, UnionType
from typing import Any, NewType, get_args, get_origin, get_type_hints

import numpy as np

from rareclass._core.arrays import Bytes, Floats, Integers

#: Text that is attached as a file of its own.
LongText = NewType("LongText", str)
Attachments = dict[str, np.ndarray | str]

_DTYPES: dict[Any, type] = {Bytes: np.uint8, Floats: np.float64, Integers: np.int64}


@cache
def _annotations(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind)}


def to_plain(value: Any, kind: Any, attachments: Attachments) -> Any:
    """`value`, which is of the type `kind`. Arrays and long texts are added to `attachments`."""
    if kind in _DTYPES or kind is LongText:
        name = (
            f"texts/{len(attachments)}.txt"
            if kind is LongText
            else f"arrays/{len(attachments)}.npy"
        )
        attachments[name] = value if kind is LongText else np.asarray(value, _DTYPES[kind])
        return name
    own: Any = type(value)
    if hasattr(own, "__dataclass_fields__"):
        plain = {
            name: to_plain(getattr(value, name), hint, attachments)
            for name, hint in _annotations(own).items()
        }
        return {"kind": own.__name__} | plain if isinstance(kind, UnionType) else plain
    if get_origin(kind) is list:
        return [to_plain(each, get_args(kind)[0], attachments) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def from_plain(data: Any, kind: Any, attachments: Attachments) -> Any:
    """The reverse of `to_plain`. Each attachment is used up, so none can be built twice."""
    if kind in _DTYPES:
        array = attachments.pop(data)
        if isinstance(array, np.ndarray) and array.dtype == _DTYPES[kind]:
            return array
    elif kind is LongText:
        if isinstance(text := attachments.pop(data), str):
            return text
    elif is_dataclass(kind) and isinstance(kind, type):
        hints = _annotations(kind).items()
        # A field with a default may be absent, so that one can be added within a format.
        given = [(name, hint) for name, hint in hints if name in data]
        return kind(**{name: from_plain(data[name], hint, attachments) for name, hint in given})
    elif get_origin(kind) in (list, tuple):
        if isinstance(data, list):
            return get_origin(kind)(
                from_plain(each, get_args(kind)[0], attachments) for each in data
            )
    elif isinstance(kind, UnionType):
        for option in get_args(kind):
            if _is(data, option):
                return from_plain(data, option, attachments)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        return kind(data)
    elif _is(data, kind):
        return data
    raise ValueError(f"a value is not of the type {getattr(kind, '__name__', kind)}")


def _is(data: Any, kind: Any) -> bool:
    if is_dataclass(kind) and isinstance(kind, type):
        return isinstance(data, dict) and data["kind"] == kind.__name__
    if kind is float:
        return isinstance(data, int | float) and isfinite(data)
    return isinstance(data, str | int | NoneType if kind is Hashable else kind)
