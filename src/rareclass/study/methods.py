"""The registry of resampling methods. Nothing heavy is imported until one is built."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from rareclass.errors import suggest


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    path: str
    options: tuple[str, ...] = ("ratio",)

    def build(self, **parameters: Any) -> Any:
        """A sampler that takes any table. An option that is None keeps its default."""
        parameters = {key: value for key, value in parameters.items() if value is not None}
        for option in ("ratio", "gamma"):
            if option in parameters and option not in self.options:
                users = ", ".join(name for name, each in METHODS.items() if option in each.options)
                raise ValueError(f"{self.name} takes no {option}. These do: {users}.")
        return resolve_name(self.path)(**parameters)


METHODS = {
    method.name: method
    for method in [
        Method(
            "rbu", "Radial-Based Undersampling", "rareclass:RadialUndersampler", ("ratio", "gamma")
        ),
    ]
}
DEFAULT_METHOD = "rbu"


def find_method(name: str) -> Method:
    if method := METHODS.get(name.strip().lower()):
        return method
    raise ValueError(f"There is no method {name!r}. {suggest(name, METHODS)}")
