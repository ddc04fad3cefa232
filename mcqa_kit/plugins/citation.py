"""A citation that also knows its BibTeX."""

import re

from ..files.hashing import digest


class Citation(str):
    """The short text that a listing shows, such as "Bisk et al., AAAI 2020"."""

    #: By their keys.
    entries: dict[str, str]


def cite(text: str, *papers: dict[str, str]) -> Citation:
    """Each paper has BibTeX's fields, written in LaTeX.

    >>> paper = dict(author="Ann Lee and Bo Wu", title="Quiz: A Test", journal="TACL", year="2020")
    >>> print(cite("Lee and Wu, 2020", paper).entries["lee2020quiz"])
    @article{lee2020quiz,
      author = {Ann Lee and Bo Wu},
      title = {{Quiz: A Test}},
      journal = {TACL},
      year = {2020}
    }
    """
    citation = Citation(text)
    citation.entries = dict(map(_entry, papers))
    return citation


def _entry(paper: dict[str, str]) -> tuple[str, str]:
    surname = paper.get("author", "").partition(" and ")[0].partition(",")[0].rpartition(" ")[2]
    words = surname, paper.get("year", ""), paper.get("title", "").partition(" ")[0]
    key = re.sub("[^a-z0-9]", "", "".join(words).lower()) or f"ref{digest(paper)[:6]}"
    kind = "article" if "journal" in paper else "inproceedings" if "booktitle" in paper else "misc"
    # A second pair of braces keeps a title's capitals.
    fields = [f"  {k} = {{{f'{{{v}}}' if k == 'title' else v}}}" for k, v in paper.items()]
    return key, ",\n".join([f"@{kind}{{{key}", *fields]) + "\n}"
