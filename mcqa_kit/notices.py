"""What a user must know about a result. A notice is a code with values until it is displayed."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

_MESSAGES = {
    "all_one_group": "All rows are one group, so there is no confidence interval.",
    "circular": "The suspect labels are those that systems disagree with, so leaving them out "
    "favours those systems. Review them, and score on the corrected table.",
    "collapsed": "The model has collapsed: it gives all choices the same score. Try a lower --lr "
    "or another --seed.",
    "dropped_shots": "{count:,} of the {total:,} prompts lost few-shot examples to fit the model.",
    "evaluated_with": "It was evaluated with {options}.",
    "excluded": "{count:,} of the {total:,} rows are left out. The findings used: {kinds}.",
    "invalid_answers": "{count:,} of the {total:,} generated answers cannot be parsed, and are "
    "wrong.",
    "invalid_predictions": "{count:,} predictions name none of their choices, and score 0.",
    "missing_predictions": "{count:,} questions have no prediction, and score 0.",
    "mostly_abstained": "It gave no answer to {count:,} of {total:,} questions.",
    "near_chance": "The accuracy is not significantly above chance ({chance:.1f}).",
    "no_yes_no_head": "It was not trained on yes/no answers, which this dataset has.",
    "own_default": "{method} was trained with its own default, {options}.",
    "seed_left_out": "{method}'s run with seed {seed} is left out, as {other} has none with it.",
    "seen_in_training": "{count:,} of the {total:,} rows were also trained on.",
    "selected_here": "The best epoch was selected on this split, so its score is optimistic.",
    "single_seed": "With one seed of {systems}, the interval leaves out the variance between "
    "seeds, which is often the larger part.",
    "trained_on": "It was trained on {data}.",
    "trained_with": "It was trained with {options}.",
    "truncated": "{count:,} of the {total:,} rows were truncated to fit the model.",
    "unknown_predictions": "{count:,} predictions are for unknown ids, and are ignored.",
    "unlabelled": "{count:,} questions have no answers, and are left out.",
}


@dataclass(frozen=True)
class Notice:
    code: str
    values: dict[str, Any] = field(default_factory=dict)
    #: The system, file or dataset that it is about, where a result has several.
    subjects: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ": ".join([*self.subjects, _MESSAGES[self.code].format_map(self.values)])

    def __hash__(self) -> int:
        return hash((self.code, self.subjects))

    def about(self, subject: object) -> Self:
        return replace(self, subjects=(str(subject), *self.subjects))

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"message": str(self)}


def notice_if(applies: object, code: str, **values: Any) -> list[Notice]:
    return [Notice(code, values)] if applies else []


def count_notice(code: str, count: int, **values: Any) -> list[Notice]:
    return notice_if(count, code, count=count, **values)
