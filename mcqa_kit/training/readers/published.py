"""A published question-answering checkpoint in the place of a run."""

from importlib.metadata import version
from pathlib import Path

from ...errors import ModelError
from ...models.revision import model_revision
from ...runs.folder import is_run
from ...runs.record import Setup
from ...train_options import TrainOptions
from ...version import __version__

#: The windows that nearly all of them were trained on.
_MAX_LENGTH = 384


def is_published(place: Path) -> bool:
    """A model's folder, or a Hub name. A run that is missing from its folder is neither."""
    if place.exists():
        return (place / "config.json").is_file() and not is_run(place) and not is_run(place.parent)
    return len(place.parts) == 2 and not place.is_absolute() and not place.parent.exists()


def published_setup(place: Path) -> Setup:
    name = place.as_posix()
    try:
        revision = model_revision(name)
    except ModelError as error:
        raise ModelError(f"{name} is no run's folder. {error}") from error
    return Setup(
        method="reader",
        options={"max_length": _MAX_LENGTH},
        settings={
            "model": f"{name}@{revision[:12]}",
            "max_length": _MAX_LENGTH,
            "transformers": version("transformers"),
            "mcqa-kit": __version__,
        },
        method_settings={"history": 0, "overlap": TrainOptions.overlap},
        datasets=[],
        train=[],
        validation=[],
        picked_on=[],
        versions={},
    )
