"""The `audit` job."""

from collections.abc import Mapping
from dataclasses import replace

from ...data.custom.in_memory import Dataset
from ...data.resolve import tables_of
from ...engine.loading import model_revision
from ...engine.options import TrainOptions
from ...errors import McqaError, ModelError
from ...files.paths import PathLike
from ...jobs import as_job
from ...results import Signature
from ...runner.options import checked_options
from ...tables.reading import Table
from ...tables.splits import split_named
from ...version import __version__
from .baselines import heuristic_baselines
from .duplicates import duplicates
from .findings import Audit, Baseline, Finding, long_rows, position_skew, repeats, truncated_rows
from .form import form_marks


@as_job()
def audit(
    dataset: Dataset,
    *,
    split: str | None = None,
    model: str = TrainOptions.model,
    max_length: int = TrainOptions.max_length,
    strict: bool = False,
    workdir: PathLike | None = None,
) -> Audit:
    """Find what would skew scores on a dataset, and score heuristic baselines.

    All its splits are checked, unless `split` or a file names one, which is then still
    compared with the others. `model` and `max_length` say which
    rows would be truncated. With `strict`, any finding sets the result's `failed`.

    >>> result = audit("sample_near", split="validation")
    >>> sorted(each.name for each in result.baselines if each.ci_low > 50)
    ['overlap']
    """
    options = checked_options({"model": model, "max_length": max_length})
    found = tables_of(dataset, workdir)
    only = split_named(split) if split else found.named
    tables, notes = {}, []
    for each in dict.fromkeys([*found.splits(), *filter(None, [only])]):
        try:
            tables[each] = found.table(each)
        except McqaError as error:
            if only in (None, each):
                raise
            notes.append(f"Overlap with the {each} split was not checked. {error}")
    result = audit_tables(tables, options.model, options.max_length, strict, only)
    return replace(result, notes=[*notes, *result.notes])


def audit_tables(
    tables: Mapping[str, Table], model: str, max_length: int, strict: bool, only: str | None = None
) -> Audit:
    """With `only`, the other splits serve that one's checks, and are not reported on."""
    # An overlap is reported in the later of its two splits.
    ordered = dict(sorted(tables.items(), key=lambda each: each[0] == only))
    results: list[Finding | Baseline] = [f for f in duplicates(ordered) if only in (None, f.split)]
    notes, tokenizer = [], model
    for split, table in tables.items():
        name = table.info.dataset
        if only not in (None, split):
            continue
        if table.info.kind == "span":
            notes.append(
                f"Spans are checked for repeats only. See `analyze`, and audit {name}_choice."
            )
            continue
        results += repeats(split, table.rows)
        try:
            if long := long_rows(table.rows, max_length):
                results += truncated_rows(split, long, model, max_length)
                tokenizer = f"{model}@{model_revision(model)[:12]}"
        except ModelError as error:
            notes.append(f"Long rows were not checked. {error}")
        if labelled := table.labelled:
            train = tables["train"].labelled if "train" in tables and split != "train" else []
            results += [
                *position_skew(split, labelled),
                *form_marks(split, labelled),
                *heuristic_baselines(split, labelled, train),
            ]
    findings = [each for each in results if isinstance(each, Finding)]
    findings.sort(key=lambda each: list(tables).index(each.split))
    data = "+".join(table.info.signature for table in tables.values())
    return Audit(
        name,
        {split: len(table.rows) for split, table in tables.items() if only in (None, split)},
        findings,
        [each for each in results if isinstance(each, Baseline)],
        list(dict.fromkeys(notes)),
        failed=strict and bool(findings),
        identity=Signature(
            {"data": data, "model": tokenizer, "max_length": max_length, "mcqa-kit": __version__}
        ),
    )
