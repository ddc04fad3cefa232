"""Reads lm-evaluation-harness's logged samples, whose tasks may show the choices in any order."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..data.custom.enumerators import split_options
from ..data.custom.values import cleaned, from_one_column
from ..errors import RecordError
from ..files.names import normalized
from ..tables.reading import Table
from ..tables.schema import Row
from .answer_parsing import parse_choice

Sample = dict[str, Any]
#: For each choice as the model saw it, its position in the table.
Order = tuple[int, ...]

_LETTER = re.compile(r"\(?[A-Za-z][).]?")


def from_samples(samples: Sequence[Sample], table: Table) -> list[dict[str, Any]]:
    """Records with an `id`, positions as the `prediction`, and any log-likelihoods as `scores`."""
    if len(filters := {str(each.get("filter")) for each in samples}) > 1:
        raise RecordError(
            f"the samples are logged once for each of the filters {', '.join(sorted(filters))}. "
            "Keep the lines of one"
        )
    shuffled = "distractors" in table.info.reading
    try:
        return [_record(each, table.rows[each["doc_id"]], shuffled) for each in samples]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise RecordError("these are not samples of a multiple-choice task on this table") from None


def _record(sample: Sample, row: Row, shuffled: bool) -> dict[str, Any]:
    responses, name = sample["filtered_resps"], f"sample {sample['doc_id']}"
    generated = isinstance(responses[0], str)
    asked = " ".join(map(normalized, _texts(sample["doc"])))
    if normalized(row["question"] or row["context"][:40]) not in asked or not (
        generated or len(responses) == len(row["choices"])
    ):
        raise RecordError(f"{name} is not the table's row {row['id']}. Check --dataset")
    order = _order(sample, row, shuffled)
    if generated:
        found = parse_choice(responses[0], [row["choices"][n] for n in order])
        # A text that names no choice stays a text, which counts as invalid.
        return {"id": row["id"], "prediction": "[invalid]" if found is None else order[found]}
    scores = [float(response[0]) for response in responses]
    if any(map(math.isnan, scores)):
        raise RecordError(
            f"{name} has NaN as a log-likelihood, so the model failed on it. Run the harness "
            "again, in float32 or bfloat16"
        )
    # The sort is stable, so a tie goes to the first choice shown, as in the harness.
    ranked = sorted(range(len(order)), key=lambda n: -scores[n])
    return {
        "id": row["id"],
        "prediction": [order[n] for n in ranked],
        "scores": [scores[order.index(n)] for n in range(len(order))],
    }


def _order(sample: Sample, row: Row, shuffled: bool) -> Order:
    """The requests tell it best, then the prompt, then the document. The target must agree."""
    name, choices = f"sample {sample['doc_id']}", row["choices"]
    stated = sample.get("arguments") or ()
    requests = [
        (each["arg_0"], each["arg_1"]) if isinstance(each, dict) else each
        for each in (stated.values() if isinstance(stated, dict) else stated)
    ]
    endings = [each[1].strip() for each in requests if isinstance(each[1], str)]
    in_prompt = split_options(str(requests[0][0])) if requests else None
    # The last choice is followed by the line that asks for the answer.
    listed = [[each.partition("\n")[0] for each in in_prompt[1]]] if in_prompt else []
    lettered = all(map(_LETTER.fullmatch, endings))
    documented = list(_lists(sample["doc"]))
    sources = [listed, documented, [endings]] if lettered else [[endings], listed, documented]
    found = ({order for texts in each if (order := _matched(texts, choices))} for each in sources)
    # A task may rewrite the texts. It has then kept the source's order, if the table has too.
    orders = next(filter(None, found), set() if shuffled else {tuple(range(len(choices)))})
    fitting = [order for order in orders if _fits_target(sample["target"], order, row)]
    if orders and not fitting:
        raise RecordError(
            f"{name} is not the table's row {row['id']}, as its target differs. Check --dataset"
        )
    if len(fitting) != 1:
        raise RecordError(
            f"{name} does not tell in which order the model saw the choices of {row['id']}. "
            "Score a task that `mcqa-kit convert --to lm_eval` has written"
        )
    return fitting[0]


def _matched(texts: list[str], choices: list[str]) -> Order | None:
    if len(texts) != len(choices):
        return None
    for form in (str.strip, normalized, lambda text: re.sub(r"\[.*?\]|\W", "", text).casefold()):
        for shown in (texts, cleaned(texts)[0]):
            left: list[str | None] = [form(each) for each in choices]
            order = []
            with suppress(ValueError):
                for text in shown:
                    order.append(left.index(form(text)))
                    left[order[-1]] = None
                return tuple(order)
    return None


def _fits_target(target: Any, order: Order, row: Row) -> bool:
    text, shown = str(target).strip(), [row["choices"][n] for n in order]
    named = [parse_choice(text, shown), int(text) if text.isdecimal() else None]
    readings = [shown[n] for n in named if n is not None and n < len(shown)]
    readings += [each for each in shown if each == text]
    return row["label"] is None or not readings or row["choices"][row["label"]] in readings


def _lists(doc: dict[str, Any]) -> Iterator[list[str]]:
    """What could be the choices: a field's list, or a series of fields such as choice1, choice2."""
    series = defaultdict(list)
    for name, value in sorted(doc.items()):
        if isinstance(value, list | dict):
            with suppress(RecordError):
                yield from_one_column(value).texts
        elif value not in (None, ""):
            series[name[:-1]].append(str(value))
    yield from series.values()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)
