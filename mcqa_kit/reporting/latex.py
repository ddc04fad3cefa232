"""A dialog as a LaTeX figure, which needs only the package xcolor."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .show import Piece, ShownDialog, ShownPrediction

_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"-": "-{}", "`": r"\textasciigrave{}", "*": "{*}"}
)
HEADING = "% Made by mcqa-kit. It needs \\usepackage{xcolor}."


def figure(dialog: ShownDialog, dataset: str, predicted: bool) -> str:
    lines = [HEADING, r"\begin{figure}[t]", r"\small", r"\hrule\smallskip\noindent"]
    lines += ["".join(map(_piece, dialog.pieces)).strip(), r"\par\smallskip\hrule\smallskip"]
    for number, (row, prediction) in enumerate(
        zip(dialog.rows, dialog.predictions, strict=True), 1
    ):
        lines.append(rf"\noindent\textbf{{Q{number}}}\enspace {escaped(row['question'])}\par")
        if kind := row["answer_type"]:
            answer = r"\emph{no answer}" if kind == "unanswerable" else escaped(row["answer"])
            if kind in ("yes", "no") and not row["answer"].lower().startswith(kind):
                answer = rf"\emph{{{kind}:}} {answer}"
            label = rf"\textcolor{{blue!70!black}}{{\textbf{{A{number}}}}}"
            lines.append(rf"\noindent{label}\enspace {answer}\par")
        if predicted:
            lines.append(rf"\noindent\textbf{{P{number}}}\enspace {_prediction(prediction)}\par")
        lines.append(r"\smallskip")
    marks = "Answers are bold and numbered" + (
        ", and rationales are blue" * any(piece.marks["rationale"] for piece in dialog.pieces)
    )
    caption = rf"\caption{{A dialog from {escaped(dataset)}. {marks}.}}"
    return "\n".join([*lines, r"\hrule", caption, r"\end{figure}", ""])


def escaped(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_SPECIAL)


def _piece(piece: Piece) -> str:
    text = escaped(piece.text)
    if piece.marks["answer"]:
        text = rf"\textbf{{{text}}}"
    if piece.marks["answer"] or piece.marks["rationale"]:
        text = rf"\textcolor{{blue!70!black}}{{{{}}{text}}}"
    return text + (rf"\textsuperscript{{{','.join(map(str, piece.ends))}}}" if piece.ends else "")


def _prediction(prediction: ShownPrediction | None) -> str:
    if prediction is None:
        return r"\emph{no prediction}"
    text = escaped(prediction.text) or r"\emph{no answer}"
    return f"{text} (F1 {prediction.f1:.0f})"
