"""Loads the model of a run, or a published question-answering checkpoint."""

import logging
import shlex
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import msgspec

from ..engine.hardware import Hardware, choose_hardware
from ..engine.loading import model_revision
from ..engine.options import TrainOptions
from ..errors import DataError, ModelError, UsageError
from ..files.paths import PathLike
from ..jobs import as_job
from ..plugins.registry import DEFAULT_READER, methods
from ..version import __version__
from .folder import MODEL, find_run, is_run, read_run
from .model import ChoiceModel
from .options import stored_options
from .plan import method_settings
from .reader_model import ReaderModel
from .record import Setup

log = logging.getLogger(__name__)

#: The windows that nearly all of them were trained on.
_MAX_LENGTH, _OVERLAP = 384, 128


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
        raise ModelError(f"{name} is not a run folder. {error}") from error
    return Setup(
        method=DEFAULT_READER,
        title=methods.by_name[DEFAULT_READER].title,
        kind="span",
        options={"max_length": _MAX_LENGTH},
        settings={
            "model": f"{name}@{revision[:12]}",
            "max_length": _MAX_LENGTH,
            "transformers": version("transformers"),
            "mcqa-kit": __version__,
        },
        method_settings={"history": 0, "overlap": _OVERLAP, "no_answer": None},
        model_name=name,
    )


@as_job()
def load_run(
    run: PathLike,
    *,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    workdir: PathLike | None = None,
) -> ChoiceModel | ReaderModel:
    """A run's model, or a published reader, ready to be asked.

    It is a `ChoiceModel` for a choice table's methods, and a `ReaderModel` for a span table's.

    >>> import mcqa_kit
    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> run = mcqa_kit.train("score", "sample", model=small, epochs=1, lr=2e-4, limit=80).run
    >>> model = load_run(run)
    >>> model.ask("Where is the key?", ["on a lake", "in the box"], "It is in the box.").answer
    'in the box'
    """
    folder = find_run(run, workdir)
    published = is_published(folder)

    def read_setup() -> Setup:
        return published_setup(folder) if published else read_run(folder).setup

    setup = read_setup()
    # A model that was not trained here is asked as it was when the run was made.
    if precision == "auto" and setup.model_path:
        precision = "float32"
        with suppress(UsageError):
            precision = choose_hardware(device, setup.settings["precision"], engine).precision
    hardware = choose_hardware(device, precision, engine)
    place = folder / MODEL if setup.train else folder
    if setup.train and not place.is_dir():
        raise DataError(
            f"{folder} has lost its folder {MODEL}. Restore it, or train the run again."
        )
    name = place.as_posix() if setup.model_path is None else setup.model_path
    options = stored_options(setup, dropout=None, trust_remote_code=trust_remote_code)
    model = new_model(name, setup, options, replace(hardware, only_predicts=True))
    if setup != read_setup():
        raise ModelError(f"{folder} has changed while it was loaded. Run the command again.")
    if (
        setup.model_path
        and setup.settings["model"] != f"{setup.model_name}@{model_revision(name)[:12]}"
    ):
        raise ModelError(f"{name} has changed since {folder} was made. Evaluate it as a new run.")
    if published and model.network.new_weights:
        raise UsageError(
            f"{folder} is not a run, and has no question-answering head. Train one with "
            f"`mcqa-kit train --method {DEFAULT_READER} --model {shlex.quote(str(folder))}`."
        )
    if setup.train and not model.network.is_complete:
        raise DataError(f"{place} is not this run's model. Restore it, or train it again.")
    model.workdir = workdir
    return model


def new_model(
    name: str, setup: Setup, options: TrainOptions, hardware: Hardware
) -> ChoiceModel | ReaderModel:
    kind = methods.by_name.get(setup.method)
    if kind is None:
        raise UsageError(f"This run needs the method {setup.method}. Install its plug-in.")
    # The options that change no result, such as a time-out, are not among the settings.
    runtime = {n for n, each in kind.options().items() if each.metadata["role"] == "runtime"}
    stored = setup.method_settings | {n: setup.options[n] for n in runtime & setup.options.keys()}
    method = kind(**{k: v for k, v in stored.items() if k in kind.__dataclass_fields__})
    if (code := method_settings(method).get("code")) != setup.method_settings.get("code"):
        # What it computes from now on must not pass for the work of the former code.
        log.warning(f"The code of the method {setup.method} has changed since this run was made.")
        edited = {"code": f"{setup.method_settings.get('code')},now={code}"}
        setup = msgspec.structs.replace(setup, method_settings=setup.method_settings | edited)
    network = method.load(name, hardware, options)
    model = ChoiceModel if setup.kind == "choice" else ReaderModel
    return model(method, network, setup, options, hardware)
