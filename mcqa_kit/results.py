"""What results share: a signature, notices, and their forms as JSON and as a DataFrame."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from .notices import Notice

if TYPE_CHECKING:
    import pandas as pd


_SHORT_FIELDS = ("data", "method", "rules", "seed")
_SHORT_LENGTH = 100


@dataclass(frozen=True)
class Signature:
    """Everything that a number depends on.

    >>> str(Signature({"data": "quiz"}, [Signature({"seed": 1}), Signature({"seed": 2})]))
    'data:quiz|seed:1 + seed:2'
    """

    fields: Mapping[str, object] = field(default_factory=dict)
    #: Those of the runs, files or datasets that the number combines or compares.
    parts: Sequence["Signature"] = ()
    separator: str = " + "

    def __str__(self) -> str:
        own = [f"{name}:{value}" for name, value in self.fields.items() if value is not None]
        return "|".join(filter(None, [*own, self.separator.join(map(str, self.parts))]))

    def __or__(self, fields: Mapping[str, object]) -> "Signature":
        return replace(self, fields={**self.fields, **fields})

    @property
    def short(self) -> str:
        """The main fields, and a hash that stands for all of them."""
        if len(whole := str(self)) <= _SHORT_LENGTH:
            return whole
        main = {name: "+".join(dict.fromkeys(self._values(name))) or None for name in _SHORT_FIELDS}
        return str(Signature(main | {"hash": hashlib.sha256(whole.encode()).hexdigest()[:8]}))

    def _values(self, name: str) -> list[str]:
        own = [] if self.fields.get(name) is None else [str(self.fields[name])]
        return own + [value for part in self.parts for value in part._values(name)]  # noqa: SLF001


@dataclass(frozen=True, kw_only=True)
class Result:
    """`signature` and `warnings` are `identity` and `notices` as text."""

    identity: Signature = field(repr=False)
    notices: list[Notice] = field(default_factory=list)

    @property
    def signature(self) -> str:
        return str(self.identity)

    @property
    def warnings(self) -> list[str]:
        return list(map(str, self.notices))

    def as_json(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "identity"}
        return own | {"warnings": self.warnings, "signature": self.signature}


def to_json(value: Any) -> Any:
    """A result and those inside it as dictionaries and lists."""
    if hasattr(value, "as_json"):
        value = value.as_json()
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {name: to_json(each) for name, each in value.items()}
    return list(map(to_json, value)) if isinstance(value, list | tuple) else value


class Tabular(ABC):
    """A result that shows as a table in a notebook."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """One for each line of the table. Only their plain values are shown."""

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        plain = str | int | float | None
        lines = [{k: v for k, v in each.items() if isinstance(v, plain)} for each in self.records()]
        return pd.DataFrame(lines)

    def _repr_html_(self) -> str:
        frame = self.to_frame().drop(columns=["signature", "command"], errors="ignore")
        return str(
            frame.dropna(axis=1, how="all").to_html(index=False, float_format="{:.4g}".format)
        )
