"""The `audit` job."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import msgspec

from ...data.corrections import write_sheet
from ...data.custom.in_memory import Dataset, as_dataset_path
from ...data.resolve import tables_of
from ...engine.loading import model_revision
from ...engine.options import TrainOptions
from ...errors import McqaError, ModelError, UsageError
from ...files.atomic import write_output
from ...files.hashing import digest
from ...files.paths import PathLike, as_path, work_folder
from ...jobs import as_job
from ...results import Signature, to_json
from ...runner.options import checked_options
from ...tables.reading import Table
from ...tables.splits import split_named
from ...version import __version__
from .baselines import heuristic_baselines
from .duplicates import duplicates
from .findings import Audit, Baseline, Finding, long_rows, position_skew, repeats, truncated_rows
from .findings import found as found_rows
from .form import form_marks

if TYPE_CHECKING:
    from ...runner.members import Side
    from .labels import Review


@as_job()
def audit(
    dataset: Dataset,
    *,
    split: str | None = None,
    model: str = TrainOptions.model,
    max_length: int = TrainOptions.max_length,
    strict: bool = False,
    systems: "Side | None" = None,
    labels: str | None = None,
    by: str | None = None,
    sheet: PathLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Audit:
    """Find what would skew scores on a dataset, and score heuristic baselines.

    All its splits are checked, unless `split` or a file names one, which is then still
    compared with the others. `model` and `max_length` say which
    rows would be truncated. With `strict`, any finding sets the result's `failed`.

    `systems` are runs, folders of folds, or files of predictions. With them, one split's keys are
    checked, and the suspects are written to a review `sheet`. `by` names the field that holds a
    row's subject. `out` is a JSON file of the result, for `--exclude`.

    >>> result = audit("sample_near", split="validation")
    >>> sorted(each.name for each in result.baselines if each.ci_low > 50)
    ['overlap']
    """
    options = checked_options({"model": model, "max_length": max_length})
    if systems is None and (labels or by or sheet):
        raise UsageError("--labels, --by and --sheet need --systems. Give that, or leave them out.")
    for path, ending in ((sheet, ".csv"), (out, ".json")):
        if path and as_path(path).suffix.lower() != ending:
            raise UsageError(f"Let {path} end in {ending}.")
    named = cast(PathLike, as_dataset_path(dataset, workdir))
    found, checked = tables_of(named, workdir), None
    only = split_named(split) if split else found.named
    if systems is not None:
        from .labels import review

        checked = review(systems, named, only, labels, by, workdir)
        only = checked.answered.table.info.split
    tables, notes = {}, []
    for each in dict.fromkeys([*found.splits(), *filter(None, [only])]):
        try:
            tables[each] = found.table(each)
        except McqaError as error:
            if only in (None, each):
                raise
            notes.append(f"Overlap with the {each} split was not checked. {error}")
    result = audit_tables(tables, options.model, options.max_length, strict, only)
    result = replace(result, notes=[*notes, *result.notes])
    if checked:
        result = _with_suspects(result, checked, sheet, overwrite, workdir)
        result = replace(result, failed=strict and bool(result.findings))
    if out:
        content = msgspec.json.encode(to_json(result), enc_hook=str)
        write_output(as_path(out), content, overwrite=overwrite)
    return result


def _with_suspects(
    result: Audit,
    checked: "Review",
    sheet: PathLike | None,
    overwrite: bool,
    workdir: PathLike | None,
) -> Audit:
    table, identity = checked.answered.table, replace(result.identity, parts=[checked.identity])
    name = f"{result.dataset}-{table.info.split}-{digest(str(identity))[:8]}.csv"
    path = as_path(sheet) if sheet else work_folder(workdir) / "reviews" / name
    # The same audit has the same sheet, which someone may have filled in since.
    if checked.suspects and (sheet or not path.exists()):
        write_sheet(table, checked.suspects, path, overwrite)
    likely = sum(each.suspicion >= 0.5 for each in checked.suspects)
    suspects = found_rows(
        "suspect_labels",
        table.info.split,
        [each.row["id"] for each in checked.suspects],
        f"the systems favour another answer than the key, and in {likely:,} of them the key is "
        "more likely wrong than right",
        f"Review them in {path}, and apply that with `mcqa-kit convert --corrections`.",
    )
    return replace(
        result,
        findings=[*result.findings, *suspects],
        notes=[*result.notes, *checked.notes],
        sheet=path if checked.suspects else None,
        review=checked,
        identity=identity,
    )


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
        fingerprints={s: t.info.fingerprint for s, t in tables.items() if only in (None, s)},
        identity=Signature(
            {"data": data, "model": tokenizer, "max_length": max_length, "mcqa-kit": __version__}
        ),
    )
