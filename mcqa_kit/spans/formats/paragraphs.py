"""What the layouts of SQuAD and QuAC share: articles of paragraphs with questions."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator

import msgspec

from ...errors import RecordError, code_of
from ...tables.info import Counts
from ...tables.schema import Row
from ..dialogs import Dialog
from .layout import (
    Layout,
    Object,
    PlacedError,
    difference,
    meta_of,
    meta_text,
    restored,
    typed,
    without,
)


class Answer(msgspec.Struct):
    text: str
    answer_start: int


class Question(msgspec.Struct):
    id: str | int
    question: str
    answers: list[Answer] | None = None
    is_impossible: bool | None = None
    orig_answer: Answer | None = None
    yesno: str | None = None
    followup: str | None = None


class Paragraph(msgspec.Struct):
    context: str
    qas: list[Question]
    id: str | int | None = None


class _Article(msgspec.Struct):
    paragraphs: list[Paragraph]
    title: str | None = None
    section_title: str | None = None
    background: str | None = None


class ParagraphLayout(Layout):
    @abstractmethod
    def read_paragraph(self, paragraph: Paragraph) -> Row:
        """The columns `dialog_id` and `context`."""

    @abstractmethod
    def read_question(
        self, asked: Question, paragraph: Paragraph, shared: Row, turn: int, counts: Counts
    ) -> Row: ...

    @abstractmethod
    def article(self, row: Row) -> Object: ...

    @abstractmethod
    def paragraph(self, row: Row, native: bool) -> Object: ...

    @abstractmethod
    def question(self, row: Row, key: str, native: bool) -> Object: ...

    def read(self, article: Object, meta: Object, counts: Counts) -> Iterator[Row]:
        parsed = typed(article, _Article)
        titles = {name: getattr(parsed, name) for name in ("title", "section_title", "background")}
        sources = list(enumerate(article["paragraphs"]))
        outer = {
            "article": difference(without(article, "paragraphs"), self.article(titles)),
            "unasked": {str(n): source for n, source in sources if not source["qas"]},
        }
        for (number, source), paragraph in zip(sources, parsed.paragraphs, strict=True):
            if not paragraph.qas:
                continue
            shared = titles | self.read_paragraph(paragraph)
            shared["version"] = meta.get("file", {}).get("version")
            shared["hidden"] = meta.get("hidden")
            changes = difference(without(source, "qas"), self.paragraph(shared, native=True))
            for turn, asked in enumerate(paragraph.qas):
                try:
                    row = self.read_question(asked, paragraph, shared, turn, counts)
                except RecordError as error:
                    counts.fault(
                        PlacedError(
                            f".paragraphs[{number}].qas[{turn}]", str(error), code_of(error)
                        )
                    )
                    continue
                own = difference(source["qas"][turn], self.question(row, row["id"], native=True))
                row["meta"] = meta_text(meta, **outer, dialog=changes, turn=own)
                outer["unasked"] = {}
                yield row

    def write(self, dialogs: list[Dialog], native: bool) -> Iterator[Object]:
        def article_of(dialog: Dialog) -> object:
            return meta_of(dialog[0], native).get("number", dialog[0]["dialog_id"])

        for _, group in itertools.groupby(dialogs, article_of):
            members = list(group)
            paragraphs = [self._written(dialog, native) for dialog in members]
            meta = meta_of(members[0][0], native)
            for number, unasked in meta.get("unasked", {}).items():
                paragraphs.insert(int(number), unasked)
            made = restored(self.article(members[0][0]), meta.get("article"))
            yield made | {"paragraphs": paragraphs}

    def _written(self, dialog: Dialog, native: bool) -> Object:
        questions = [
            restored(self.question(row, key, native), meta_of(row, native).get("turn"))
            for row, key in zip(dialog, self.keys(dialog, native), strict=True)
        ]
        changes = meta_of(dialog[0], native).get("dialog")
        return restored(self.paragraph(dialog[0], native), changes) | {"qas": questions}


def quoted(row: Row, answer: Row) -> Object:
    """A reference's target, as these layouts write an answer."""
    start = answer["span_start"]
    return {"text": row["context"][start : answer["span_end"]], "answer_start": start}
