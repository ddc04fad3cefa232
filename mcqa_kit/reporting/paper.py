"""What a paper needs beside its tables: a methods paragraph, BibTeX, and a page that shows all."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..data.corrections import CORRECTIONS, original_dataset
from ..data.derived import SUFFIX
from ..evaluation.intervals import MCNEMAR
from ..files.names import enumerated
from ..plugins import Converter
from ..plugins.citation import Citation, cite
from ..plugins.registry import converters, methods
from ..runner.record import Setup
from ..tables.info import TableInfo
from .latex import escaped
from .tables import SLOPES, scores_table, slopes_table, tabular

if TYPE_CHECKING:
    from ..experiments.findings import Findings
    from .plots import Plot

#: A paragraph's plain texts, and between them its citations.
Prose = list[str]

TRANSFER = cite(
    "Yatskar, NAACL 2019",
    {
        "author": "Mark Yatskar",
        "title": "A Qualitative Comparison of CoQA, SQuAD 2.0 and QuAC",
        "booktitle": "Proceedings of the 2019 Conference of the North American Chapter of the "
        "Association for Computational Linguistics: Human Language Technologies, Volume 1 (Long "
        "and Short Papers)",
        "year": "2019",
    },
)
#: How a paragraph words the shared settings. It lists the others by their names.
_WORDING = {
    "epochs": "{} epochs",
    "lr": "a learning rate of {}",
    "batch_size": "{} questions a step",
    "max_length": "at most {} tokens",
    "warmup": "a warm-up share of {}",
    "weight_decay": "a weight decay of {}",
    "lr_search": "a search among the rates {} on a part of the training data",
    "lora": "LoRA adapters of rank {}",
    "quantize": "frozen weights in {}",
    "patience": "early stopping at a patience of {}",
    "keep": "the {} epoch kept",
    "precision": "{} precision",
}
_TOLD_ELSEWHERE = ("model", "seed", "data_seed", "device", "init", "code", "save")
_SOFTWARE = ("mcqa-kit", "torch", "transformers")
_STATISTICS = (
    "The 95% confidence intervals and the p-values come from a cluster-robust jackknife over "
    "groups of related questions, with Bell and McCaffrey's degrees of freedom and a widening for "
    "discrete and skewed scores{}. "
)
_EXACT = "Two single runs on independent questions get McNemar's exact test instead. "
_SELECTED = "The best epoch is selected on the scored questions, so its score is optimistic. "


def methods_prose(findings: Findings) -> Prose:
    """From the same fields as the signatures."""
    systems = [arm.runs for each in findings.results for arm in each.arms]
    systems += [line.members for table in findings.transfers for line in table.lines]
    by_title: dict[str, list[Setup]] = defaultdict(list)
    for run, _ in itertools.chain(*systems):
        by_title[run.setup.title].append(run.setup)
    named = {t: _citation(methods.by_name.get(own[0].method)) for t, own in by_title.items()}
    prose = ["We compare ", *_listed(named), " on ", *_listed(_datasets(findings)), ". "]
    prose += ["Transfer between datasets follows earlier work", TRANSFER, ". "] * bool(
        findings.transfers
    )
    baselines = dict.fromkeys(each.arms[0].title for each in findings.results)
    prose += [f"The baseline is {_either(baselines)}. "] * bool(baselines)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for title, own in by_title.items():
        alike[_training(own), _settings(own, "settings")].append(title)
    for (training, settings), titles in alike.items():
        verb = "are" if titles[1:] else "is"
        prose += [
            f"{enumerated(titles)} {verb} {training}{f', with {settings}' * bool(settings)}. "
        ]
    prose += [_SELECTED] * any(record.picked_here for _, record in itertools.chain(*systems))
    for title, own in by_title.items():
        if settings := _settings(own, "method_settings"):
            prose += [f"{title} has {settings}. "]
    seeds = sorted({len(each) for each in systems if each[0][0].setup.seed is not None})
    several = any(count > 1 for count in seeds)
    where = ", where a method has any" * any(own[0].seed is None for own in by_title.values())
    prose += [f"Scores are means over {_either(seeds)} seeds{where}. "] * several
    seeded = ", and allow for the variance between seeds"
    prose += [_STATISTICS.format(seeded if several else ", and rest on single runs")]
    tests = [each.comparison for each in findings.results]
    tests += [line.comparison for t in findings.transfers for line in t.lines if line.comparison]
    prose += [_EXACT] * any(each.test == MCNEMAR for each in tests)
    prose += ["The p-values are corrected by Holm's method. "]
    if findings.headings:
        prose += [
            f"Answer similarity ({enumerated(findings.headings.values())}) compares the correct "
            "answer with each wrong one, and the difference between two systems on each question "
            "is regressed on its mean. "
        ]
    setups = list(itertools.chain(*by_title.values()))
    used = {name: _either(each.settings.get(name) for each in setups) for name in _SOFTWARE}
    return [*prose, f"We used {enumerated(f'{k} {v}' for k, v in used.items() if v)}."]


def _either(values: Iterable[object]) -> str:
    texts = (f"{v:,}" if type(v) is int else str(v) for v in values if v is not None)
    return " or ".join(dict.fromkeys(texts))


def _training(setups: Sequence[Setup]) -> str:
    models = _either(each.settings.get("model") for each in setups)
    if sizes := sorted({sum(part.rows for part in each.train) for each in setups if each.train}):
        count = _either(sizes) if len(sizes) < 5 else f"{sizes[0]:,} to {sizes[-1]:,}"
        earlier = [_earlier_training(each) for each in setups]
        after = _qualified(f", after training {_either(earlier)}", earlier) * any(earlier)
        return f"trained{f' from {models}' * bool(models)} on {count} questions{after}"
    return f"run on {models} without training" if models else "run without training"


def _earlier_training(setup: Setup) -> str | None:
    return " and then ".join(f"as {method} on {data}" for method, data in setup.ancestors) or None


def _qualified(words: str, values: Sequence[object]) -> str:
    """What only some of a method's runs have must not be said of all."""
    return words + " in some runs" * (None in values)


def _settings(setups: Sequence[Setup], kind: str) -> str:
    own = [getattr(each, kind) for each in setups]
    names = dict.fromkeys(
        n for each in own for n in each if n not in (*_TOLD_ELSEWHERE, *_SOFTWARE)
    )
    values = {name: [each.get(name) for each in own] for name in names}
    told = [
        _qualified(_WORDING.get(name, f"{name} = {{}}").format(text), each)
        for name, each in values.items()
        if (text := _either(each))
    ]
    return enumerated("1 epoch" if each == "1 epochs" else each for each in told) if told else ""


def _datasets(findings: Findings) -> dict[str, Citation | None]:
    scored = [(each.evaluated, each.comparison.n) for each in findings.results]
    scored += [(table.data, table.lines[0].n) for table in findings.transfers]
    found = {}
    for rows, n in scored:
        info = rows.table
        part = "held-out " if rows.is_held_out else "sampled " * bool(rows.sampling)
        source = "" if info.provenance == "official" else f" ({info.provenance} data)"
        if info.converter == CORRECTIONS:
            source = f" ({original_dataset(info)} with our corrections)"
        cited = None if info.provenance == "sample" else _citation(converter_of(info))
        found[f"{n:,} {part}{info.split} questions of {info.dataset}{source}"] = cited
    return found


def converter_of(info: TableInfo) -> Converter | None:
    """That of the published dataset which the table is, or is made from."""
    return converters.by_name.get(original_dataset(info).removesuffix(SUFFIX))


def _citation(plugin: object) -> Citation | None:
    """A plug-in may give its citation as plain text."""
    text = getattr(plugin, "citation", "")
    if isinstance(text, Citation) or not text:
        return text or None
    return cite(text, dict.fromkeys(("key", "note"), _balanced(escaped(text))))


def _balanced(latex: str) -> str:
    """BibTeX counts a brace even after a backslash."""
    return latex.replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")


def _listed(cited: dict[str, Citation | None]) -> Iterator[str]:
    for number, (name, citation) in enumerate(cited.items()):
        yield ("" if not number else ", " if number < len(cited) - 1 else " and ") + name
        # Neighbours from one paper share their citation.
        if citation and citation not in [*cited.values()][number + 1 : number + 2]:
            yield citation


def as_plain(prose: Prose) -> str:
    return "".join(f" ({each})" if isinstance(each, Citation) else each for each in prose)


def bibtex(prose: Prose) -> str:
    cited = (each.entries for each in prose if isinstance(each, Citation))
    return "\n".join(f"{entry}\n" for entry in {k: v for e in cited for k, v in e.items()}.values())


def paper_files(
    findings: Findings, plots: Sequence[Plot], tables: Mapping[str, str]
) -> dict[str, bytes]:
    """`tables` has the name and the title of each wide one that is written beside these."""
    prose = methods_prose(findings)
    paragraph = (
        rf"~\cite{{{','.join(each.entries)}}}" if isinstance(each, Citation) else _sentences(each)
        for each in prose
    )
    files = {"methods.tex": "".join(paragraph) + "\n", "references.bib": bibtex(prose)}
    body = [r"\section*{Finding}", _sentences(" ".join(findings.finding))]
    body += [r"\section*{Methods}", r"\input{methods}"]
    if findings.results:
        files["scores.tex"] = tabular(scores_table(findings))
        body += _table("scores", _scores_caption(findings.results[0].metric), "table")
    if slopes := slopes_table(findings):
        files["slopes.tex"] = tabular(slopes)
        body += _table("slopes", escaped(SLOPES), "table*")
    for name, title in tables.items():
        body += _table(name, f"{escaped(title)}. {_scores_caption('F1')}", "table*")
    for plot in (each for each in plots if each.section is None):
        graphic = rf"\includegraphics{{{plot.name}}}\caption{{{escaped(plot.caption)}}}"
        body += [rf"\begin{{figure}}[htbp]\centering{graphic}\end{{figure}}"]
    body += [r"\bibliographystyle{plain}", r"\bibliography{references}"] * bool(bibtex(prose))
    files["paper.tex"] = "\n".join([_PREAMBLE, *body, r"\end{document}", ""])
    return {name: text.encode() for name, text in files.items()}


_PREAMBLE = r"""% Made by mcqa-kit. Run pdflatex, bibtex, and pdflatex twice.
% Its columns are those of an ACL paper.
\documentclass[twocolumn]{article}
\usepackage[a4paper,margin=2.5cm,columnsep=0.6cm]{geometry}
\usepackage{booktabs,graphicx}
\newcommand{\fitted}[1]{\sbox0{#1}\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}
\sloppy\raggedbottom
\begin{document}"""


def _sentences(text: str) -> str:
    """With true minus signs, and with places to break a model's long name."""
    signed = re.sub(r"(?<= )-\{\}(?=[\d ])", "$-$", escaped(text))
    return re.sub(r"[/@]|\\_", r"\g<0>\\allowbreak{}", signed)


def _scores_caption(metric: str) -> str:
    return (
        rf"Mean {metric} $\pm$ its standard deviation over seeds, with the best in bold. "
        r"Against the baseline, $^{*}$ is $p < 0.05$ and $^{**}$ is $p < 0.01$ after Holm's "
        r"correction. $^{\dagger}$ marks runs that have collapsed or are not significantly "
        "above chance."
    )


def _table(name: str, caption: str, kind: str) -> list[str]:
    start = rf"\begin{{{kind}}}[tbp]\centering\small\fitted{{\input{{{name}}}}}"
    return [start, rf"\caption{{{caption}}}\end{{{kind}}}"]
