"""Language models without training: they score the choices or their letters, or write an answer."""

from .generation import Generate
from .likelihood import Cloze, Letters

__all__ = ["Cloze", "Generate", "Letters"]
