"""Finds questions that stand twice, in one split or in two. Nothing compares every pair."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from ...files.names import normalized
from ...spans.dialogs import default_history, dialogs_of, with_history
from ...tables.reading import Table
from ...tables.schema import Row
from ...tables.splits import SPLITS
from .findings import Finding, found

_NEAR = 90
_NEIGHBOURS = 3
_ADVICE = {
    "duplicate_questions": ("the same question stands earlier in the split", "Keep one of each."),
    "near_duplicate_questions": (
        "nearly the same question, with the same answer, stands earlier in the split",
        "Keep one of each, or give them one group_id.",
    ),
    "conflicting_labels": (
        "the same question and choices have different correct answers",
        "Decide which is right, or remove them.",
    ),
}


class _Item(NamedTuple):
    split: str
    id: str
    context: str
    question: str
    choices: tuple[str, ...]
    right: str | None


def duplicates(tables: Mapping[str, Table]) -> Iterator[Finding]:
    """An overlap is reported in the later of its two splits."""
    items = [item for split, table in tables.items() for item in _items(split, table)]
    #: By the kind of finding, its split, and the other split if it is an overlap.
    marked: dict[tuple[str, str, str], set[int]] = defaultdict(set)

    def mark(earlier: int, later: int, kind: str) -> None:
        first, second = items[earlier].split, items[later].split
        marked[(kind, second, "") if first == second else ("split_overlap", second, first)].add(
            later
        )

    same: dict[Hashable, list[int]] = defaultdict(list)
    for number, item in enumerate(items):
        same[item.context, item.question, item.choices].append(number)
    for numbers in (each for each in same.values() if len(each) > 1):
        firsts: dict[str, int] = {}
        for number in numbers:
            firsts.setdefault(items[number].split, number)
            for first in firsts.values():
                if first != number:
                    mark(first, number, "duplicate_questions")
        if len({items[number].right for number in numbers} - {None}) > 1:
            for number in (n for n in numbers if items[n].right is not None):
                marked["conflicting_labels", items[number].split, ""].add(number)
    copies = {numbers[0]: numbers for numbers in same.values()}
    for earlier, later in _near_pairs(items, list(copies)):
        mark(earlier, later, "near_duplicate_questions")
        # Each copy of either row leaks into a later split as much as the first does.
        for one, twin in ((earlier, later), (later, earlier)):
            for number in copies[twin]:
                if one < number and items[one].split != items[number].split:
                    mark(one, number, "near_duplicate_questions")
    for (kind, split, other), these in sorted(marked.items()):
        ids = [items[number].id for number in sorted(these)]
        if kind in _ADVICE:
            yield from found(kind, split, ids, *_ADVICE[kind])
        else:
            message = f"the same question, or nearly, is in {other}"
            advice = f"Remove them from {min(split, other, key=SPLITS.index)}."
            yield from found("split_overlap", split, ids, message, advice)
    yield from _shared_passages(
        items, {n for (*_, other), each in marked.items() if other for n in each}
    )


def _items(split: str, table: Table) -> Iterator[_Item]:
    contexts: dict[str, str] = {}

    def context(row: Row) -> str:
        if row["context"] not in contexts:
            contexts[row["context"]] = normalized(row["context"])
        return contexts[row["context"]]

    if table.info.kind == "span":
        # "Why?" is another question after each turn.
        turns = default_history(table.rows)
        for row in (row for each in dialogs_of(table.rows) for row in with_history(each, turns)):
            yield _Item(
                split, row["id"], context(row), normalized(row["question"]), (), row["answer_type"]
            )
        return
    for row in table.rows:
        right = None if row["label"] is None else row["choices"][row["label"]]
        choices = tuple(sorted(set(row["choices"])))
        yield _Item(split, row["id"], context(row), normalized(row["question"]), choices, right)


def _near_pairs(items: list[_Item], numbers: list[int]) -> Iterator[tuple[int, int]]:
    """Rows with one answer are sorted by their text, forwards and backwards, and each is compared
    with its next few. So one edit anywhere is found, and several usually are."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number in numbers:
        if (item := items[number]).choices:
            alike[item.choices if item.right is None else item.right].append(number)
    for members in (each for each in alike.values() if len(each) > 1):
        for step in (1, -1)[: 1 + (len(members) > _NEIGHBOURS + 1)]:
            texts = {
                n: f"{items[n].question} {items[n].context[:200]}".strip()[::step] for n in members
            }
            order = sorted(members, key=texts.__getitem__)
            for distance in range(1, _NEIGHBOURS + 1):
                for one, other in zip(order, order[distance:], strict=False):
                    if _is_near(items[one], items[other]):
                        yield min(one, other), max(one, other)


def _is_near(one: _Item, other: _Item) -> bool:
    return bool(
        ratio(one.question[:2000], other.question[:2000], score_cutoff=_NEAR)
        and 2 * len(set(one.choices).intersection(other.choices)) > len(one.choices)
        and ratio(one.context[:2000], other.context[:2000], score_cutoff=_NEAR)
    )


def _shared_passages(items: list[_Item], reported: set[int]) -> Iterator[Finding]:
    first_in: dict[str, str] = {}
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for number, item in enumerate(items):
        first = first_in.setdefault(item.context, item.split)
        if item.context and first != item.split and number not in reported:
            shared[item.split, first].append(item.id)
    for (split, other), ids in shared.items():
        advice = "Split by passage, if a model is meant to read new ones."
        yield from found("shared_passages", split, ids, f"the context is also in {other}", advice)
