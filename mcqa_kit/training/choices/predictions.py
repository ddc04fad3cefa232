"""The answers of one or several Score and TEAM runs to a table, as a file's content."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ...errors import UsageError
from ...places import is_folder
from ...runs.folder import read_run, read_trained_on, text_hash
from ...tables.reading import Table
from ..answers import Answers
from .judging import judged, measures, probabilities, scores_alike
from .submissions import FORMATS, Predicted, check_format


def predicted_choices(
    folders: list[Path],
    load: Callable[[Path], Any],
    table: Table,
    place: Path,
    format: str | None,
    top_k: int,
) -> Answers:
    by_ending = {ending: name for name, (ending, _) in FORMATS.items()}
    told = "parquet" if is_folder(place) else by_ending.get(place.suffix.lower(), place.suffix)
    format, info, rows = (format or told).lower(), table.info, table.rows
    check_format(format, info, rows)
    if top_k < 1:
        raise UsageError("--top-k counts from 1.")
    each_run, warnings, marks = [], [], [f"data:{info.signature}"]
    labelled = [text_hash(row) for row in table.labelled]
    seeds = []
    for folder in folders:
        model = load(folder)
        setup = model.setup
        seeds.append(setup.options["data_seed"])
        scores, cut = model.scores(rows)
        seen = sum(map(set(read_trained_on(folder)["text"]).__contains__, labelled))
        collapsed = scores_alike(scores) and any(e.collapsed for e in read_run(folder).validation)
        found = {
            f"{cut:,} rows were cut to fit the model.": cut,
            f"{seen:,} rows were also trained on.": seen,
            "The best epoch was picked on this table.": info.fingerprint in setup.picked_on,
            "The model has collapsed: it scores all choices alike.": collapsed,
        }
        warnings += [f"{folder.name}: {sentence}" for sentence, applies in found.items() if applies]
        marks.append(f"{setup.signature}|scored-in:{model.computed_in}")
        each_run.append(scores)
        del model
    made = [judged(row, _joined(s), seeds[0]) for row, *s in zip(rows, *each_run, strict=True)]
    for row, result in zip(rows, made, strict=True):
        result["answer"] = row["choices"][result["prediction"]]
    signature = f"{marks[0]}|{' + '.join(marks[1:])}"
    ending, write = FORMATS[format]
    content = write(Predicted(info, made, top_k, signature))
    known = [row for row in made if row["label"] is not None]
    return Answers(content, ending, measures(known) if known else {}, warnings, signature)


def _joined(scores: Sequence[Sequence[float]]) -> Sequence[float]:
    """One run's own scores, or the logarithms of several runs' mean probabilities."""
    if len(scores) == 1:
        return scores[0]
    by_choice = zip(*map(probabilities, scores), strict=True)
    return [math.log(max(fmean(each), math.ulp(0))) for each in by_choice]
