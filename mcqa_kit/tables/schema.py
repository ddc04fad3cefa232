"""A table's columns, as its JSON Schema defines them, and the checks of its rows."""

import functools
import json
from collections.abc import Callable, Hashable
from importlib.metadata import entry_points
from importlib.resources import files
from typing import Any, NamedTuple

import pyarrow as pa

Row = dict[str, Any]

_SCALARS = {"string": pa.string(), "integer": pa.int64()}


@functools.cache
def json_schemas() -> dict[str, dict[str, Any]]:
    (point,) = entry_points(group="mcqa_kit.schemas", name="builtin")
    found = [file for file in files(point.load()).iterdir() if file.name.endswith(".json")]
    return {schema["title"]: schema for schema in (json.loads(f.read_bytes()) for f in found)}


@functools.cache
def arrow_schema(kind: str) -> pa.Schema:
    return pa.schema(_fields(json_schemas()[kind]))


def _fields(schema: dict[str, Any]) -> list[pa.Field]:
    return [pa.field(name, _arrow_type(column)) for name, column in schema["properties"].items()]


def _arrow_type(schema: dict[str, Any]) -> pa.DataType:
    # A column that may be null lists its own type first.
    name = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if name == "array":
        return pa.list_(_arrow_type(schema["items"]))
    return pa.struct(_fields(schema)) if name == "object" else _SCALARS[name]


class RowFault(NamedTuple):
    code: Hashable
    text: str

    def __str__(self) -> str:
        return self.text


class RowChecker:
    """Checks the rows of one table, in turn."""

    def __init__(self, kind: str) -> None:
        import jsonschema_rs

        self._schema = json_schemas()[kind]
        self._fits = jsonschema_rs.validator_for(self._schema).is_valid
        self._fault_across_fields = _RULES[kind]()
        self._ids: set[str] = set()

    def fault(self, row: Row) -> RowFault | None:
        if not self._fits(row):
            return self._explain(row)
        if row["id"] in self._ids:
            return RowFault("id", f"the id {row['id']!r} is also that of an earlier row")
        self._ids.add(row["id"])
        return self._fault_across_fields(row)

    def _explain(self, row: Row) -> RowFault:
        # jsonschema is far slower, so it only explains the faults that jsonschema-rs has found.
        import jsonschema

        errors = jsonschema.Draft202012Validator(self._schema).iter_errors(row)
        error = jsonschema.exceptions.best_match(errors)
        place = error.json_path.removeprefix("$").removeprefix(".") or "the row"
        message = error.message if len(error.message) < 200 else f"… {error.message[-200:]}"
        return RowFault(tuple(error.absolute_schema_path), f"{place} is not valid ({message})")


def _choice_fault(row: Row) -> RowFault | None:
    if row["label"] is not None and row["label"] >= len(row["choices"]):
        return RowFault(
            "label",
            f"the label {row['label']} is not a position among {len(row['choices'])} choices",
        )
    if not (row["question"].strip() or row["context"].strip()):
        return RowFault("question", "the question is empty, and there is no context")
    return None


class _SpanRules:
    def __init__(self) -> None:
        self._contexts: dict[str, int] = {}
        self._turns: set[tuple[str, int]] = set()

    def __call__(self, row: Row) -> RowFault | None:
        context, dialog = row["context"], row["dialog_id"]
        if self._contexts.setdefault(dialog, hash(context)) != hash(context):
            return RowFault(
                "context", f"the dialog {dialog!r} has another context in an earlier row"
            )
        if (dialog, row["turn"]) in self._turns:
            return RowFault("turn", f"the dialog {dialog!r} has turn {row['turn']} twice")
        self._turns.add((dialog, row["turn"]))
        if (row["answer_type"] is None) != (row["answer"] is None):
            return RowFault("answer", "one of answer and answer_type is null, and the other is not")
        for each in (row, *row["references"]):
            start, end = each["span_start"], each["span_end"]
            if start is None and end is None:
                continue
            if start is None or end is None or not start < end <= len(context):
                return RowFault(
                    "offsets", f"the offsets {start} and {end} are not a span of the context"
                )
            if each is not row and not _fits_its_text(context, each):
                return RowFault(
                    "reference",
                    f"the offsets of the reference {each['text'][:60]!r} do not fit its text",
                )
        return None


def _fits_its_text(context: str, reference: Row) -> bool:
    start, end = reference["span_start"], reference["span_end"]
    rationale, first = reference["rationale"], reference["rationale_start"]
    if rationale is None or first is None:
        return bool(context[start:end] == reference["text"])
    return context.startswith(rationale, first) and first <= start and end <= first + len(rationale)


#: For each kind, what makes the checker of one table's rules across fields and rows.
_RULES: dict[str, Callable[[], Callable[[Row], RowFault | None]]] = {
    "choice": lambda: _choice_fault,
    "span": _SpanRules,
}
