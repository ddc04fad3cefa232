"""Makes the rows of a span table from a source in one of the three layouts."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import DataError, OnFault, RowError
from ..files.json_files import read_articles
from ..plugins import Converter, RecordError
from ..spans.formats import LAYOUTS, layout_of_article
from ..spans.formats.layout import Layout, Object, PlacedError, difference
from ..tables.info import Counts
from ..tables.reading import with_integers
from ..tables.schema import Row, RowChecker, arrow_schema
from .custom.span_records import squad_records
from .locate import SplitSource
from .records import Entry, read_entries


def span_rows(
    converter: Converter,
    source: SplitSource,
    counts: Counts,
    flat: Callable[[Counts], Iterator[Entry]] | None = None,
) -> Iterator[Row]:
    """`flat` gives the records of a user's file that has no articles."""
    file, checker = source.data[0], RowChecker("span")
    layout = LAYOUTS.get(converter.layout or "")
    heading, hidden = None, False
    if flat:
        articles = LAYOUTS["squad2"].from_records(squad_records(flat, counts))
    elif file.place.suffix == ".json":
        hidden = converter.own and _hides_answers(_articles(source)[1])
        heading, articles = _articles(source)
    elif _has_table_columns(converter, source):
        yield from _table_rows(converter, source, counts)
        return
    else:
        articles = _from_flat_copy(converter, layout, source)
    known = False
    for number, article in enumerate(articles):
        if _is_empty(article):
            counts.dropped["no question"] += 1
            continue
        found = layout if known else layout_of_article(article)
        layout, known = layout or found, True
        if layout is None or found is not layout:
            seen = f"the layout of {found.title}" if found else "no known layout"
            wanted = layout.title if layout else "CoQA, QuAC or SQuAD"
            raise DataError(
                f"{file}, data[{number}]: this has {seen}, and not that of {wanted}. Check that it "
                "is the right file; `mcqa-kit convert FILE --name NAME` takes any of the three."
            )
        meta: Object = {"layout": layout.name}
        if heading is not None and (changes := difference(heading, layout.heading)):
            meta["file"] = changes
        if layout.name != "coqa":
            meta["number"] = number
        if hidden:
            meta["hidden"] = True
        report = partial(_report, f"{file}, data[{number}]", counts.fault)
        try:
            for row in layout.read(article, meta, replace(counts, fault=report)):
                if fault := checker.fault(row):
                    report(PlacedError(f", question {row['id']}", fault.text, fault.code))
                else:
                    yield row
        except PlacedError as error:
            report(error)


def _articles(source: SplitSource) -> tuple[Object, Iterator[Any]]:
    heading, articles = read_articles(source.data[0])
    others = (article for file in source.data[1:] for article in read_articles(file)[1])
    return heading, itertools.chain(articles, others)


def _hides_answers(articles: Iterable[Any]) -> bool:
    """No file has only unanswerable questions without marking them so."""
    try:
        asked = (q for article in articles for each in article["paragraphs"] for q in each["qas"])
        return not any(
            each.get("is_impossible") or any(a["text"].strip() for a in each.get("answers") or ())
            for each in asked
        )
    except (LookupError, TypeError, AttributeError):
        # It has another layout, or a fault that is reported when its rows are made.
        return False


def _has_table_columns(converter: Converter, source: SplitSource) -> bool:
    first = next(read_entries(converter, source), None) if converter.own else None
    return first is not None and {"dialog_id", "references"} <= first.record.fields.keys()


def _table_rows(converter: Converter, source: SplitSource, counts: Counts) -> Iterator[Row]:
    """A span table's own rows, as `load` gives them."""
    schema, checker = arrow_schema("span"), RowChecker("span")
    parts = schema.field("references").type.value_type.names
    for entry in read_entries(converter, source, counts.fault):
        fields = with_integers(entry.record.fields)
        row = {name: fields.pop(name, None) for name in schema.names}
        if fault := checker.fault(row):
            counts.fault(
                RowError(entry.file.at(entry.number), f"{fault}. Correct or remove it.", fault.code)
            )
            continue
        if fields:
            counts.remarks[f"rows lose the added columns {', '.join(fields)}"] += 1
        yield row | {"references": [{k: each[k] for k in parts} for each in row["references"]]}


def _report(article: str, fault: OnFault, error: RowError) -> None:
    fault(RowError(article + error.place, f"{error.text}. Correct or remove it.", error.code))


def _is_empty(article: Any) -> bool:
    match article:
        case {"paragraphs": list(paragraphs)}:
            return all(isinstance(each, dict) and each.get("qas") == [] for each in paragraphs)
        case {"questions": [], **others}:
            return not others.get("answers")
    return False


def _from_flat_copy(
    converter: Converter, layout: Layout | None, source: SplitSource
) -> Iterator[Any]:
    records = (entry.record.fields for entry in read_entries(converter, source))
    first = list(itertools.islice(records, 1))
    if layout is None:
        fields = first[0] if first else {}
        layout = LAYOUTS[
            "quac" if "turn_ids" in fields else "coqa" if "story" in fields else "squad2"
        ]
    try:
        yield from layout.from_records(itertools.chain(first, records))
    except RecordError as error:
        raise DataError(f"{source.data[0]}: {error}.") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DataError(
            f"{source.data[0]} does not have the columns of {layout.title} on the Hub ({error!r}). "
            "Use a JSON file in the official layout."
        ) from None
