"""The file layouts of CoQA, QuAC and SQuAD: reading and writing their data and predictions."""

from typing import Any

from ...errors import UsageError
from ...files.names import folded
from .coqa import Coqa
from .layout import Layout
from .quac import Quac
from .squad import Squad

#: In the order in which a file is tried: QuAC's layout is SQuAD's with more fields.
LAYOUTS: dict[str, Layout] = {layout.name: layout for layout in (Coqa(), Quac(), Squad())}


def layout_named(name: str, others: str = "") -> Layout:
    key = {"squad": "squad2", "squadv2": "squad2"}.get(folded(name), folded(name))
    if key not in LAYOUTS:
        raise UsageError(f"There is no format {name!r}. Use {others}coqa, quac or squad2.")
    return LAYOUTS[key]


def layout_of_article(article: Any) -> Layout | None:
    fitting = (
        each for each in LAYOUTS.values() if isinstance(article, dict) and each.fits(article)
    )
    return next(fitting, None)
