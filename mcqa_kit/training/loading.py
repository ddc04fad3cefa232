"""Loads the model of a run, or a published question-answering checkpoint."""

import shlex
from typing import TYPE_CHECKING, Any

from ..errors import DataError, ModelError, UsageError
from ..jobs import as_job
from ..models.hardware import Hardware, choose_hardware
from ..places import PathLike
from ..runs.folder import MODEL, find_run, read_run
from ..runs.record import Setup
from ..train_options import CHOICE_METHODS, TrainOptions
from .given_options import checked_options
from .readers.published import is_published, published_setup

if TYPE_CHECKING:
    from .choices.model import ChoiceModel
    from .readers.model import ReaderModel


@as_job()
def load_run(
    run: PathLike,
    *,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    workdir: PathLike | None = None,
) -> Any:
    """A run's model, or a published reader, ready to be asked.

    It is a `ChoiceModel` for Score and TEAM, and otherwise a `ReaderModel`.

    >>> import mcqa_kit
    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> run = mcqa_kit.train("score", "sample", model=small, epochs=1, lr=2e-4, limit=80).run
    >>> model = load_run(run)
    >>> model.ask("Where is the key?", ["on a lake", "in the box"], "It is in the box.").answer
    'in the box'
    """
    folder = find_run(run, workdir)
    published = is_published(folder)
    setup = published_setup(folder) if published else read_run(folder).setup
    hardware = choose_hardware(device, precision, engine)
    place = folder if published else folder / MODEL
    if not (published or place.is_dir()):
        raise DataError(
            f"{folder} has lost its folder {MODEL}. Restore it, or train the run again."
        )
    options = checked_options(setup.options | {"dropout": None})
    model = new_model(place.as_posix(), setup, options, hardware, trust_remote_code)
    if setup != (published_setup(folder) if published else read_run(folder).setup):
        raise ModelError(f"{folder} has changed while it was loaded. Run the command again.")
    if published and model.network.new_weights:
        raise UsageError(
            f"{folder} is no run, and has no question-answering head. Give it one with "
            f"`mcqa-kit train --method reader --model {shlex.quote(str(folder))}`."
        )
    if not (published or model.network.is_whole):
        raise DataError(f"{place} is not this run's model. Restore it, or train it again.")
    return model


def new_model(
    name: str, setup: Setup, options: TrainOptions, hardware: Hardware, trust_remote_code: bool
) -> "ChoiceModel | ReaderModel":
    loading = hardware, trust_remote_code, options.dropout
    if setup.method in CHOICE_METHODS:
        from ..engine.classifier import Classifier
        from ..engine.methods import METHODS
        from .choices.model import ChoiceModel

        method = METHODS[setup.method](options)
        return ChoiceModel(Classifier(name, method.labels, *loading), method, setup)
    from ..engine.reading.answering import READERS
    from .readers.model import ReaderModel

    return ReaderModel(READERS[setup.method](name, *loading), options, setup)
