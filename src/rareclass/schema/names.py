"""The names of columns, sheets and classes, as users type them and as messages show them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from rareclass._core.errors import TableError

_MOST_SHOWN = 30


def called(name: str, known: Collection[str]) -> list[str]:
    """Those that match `name` exactly, or else ignoring letter case and stray spaces."""
    if name in known:
        return [name]
    return [each for each in known if each.casefold().split() == name.casefold().split()]


def shown(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:_MOST_SHOWN])) + ", ..." * (len(names) > _MOST_SHOWN)


def check_names(names: Sequence[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise TableError(f"{count} columns are named {name!r}. Give each a name of its own.")


def words_of(name: object) -> list[str]:
    """In lower case, whether the name is written as `order_no`, `OrderNo` or `Order No`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", str(name))]
