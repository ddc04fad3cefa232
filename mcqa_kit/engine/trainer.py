"""The loop over epochs and steps. All that it draws follows from the seed and the step's number."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field

import numpy as np
import torch

from ..errors import ModelError
from ..progress import Advance, tracking
from .checkpoints import Checkpoints
from .distributed import ProcessGroup
from .fast.embeddings import UsedEmbeddings, used_embeddings_only
from .network import Network
from .objective import Example, Objective, Step
from .options import TrainOptions
from .step import TrainingStep

log = logging.getLogger(__name__)

#: Takes a step's number, and what to record for it.
LogMetrics = Callable[[int, dict[str, float]], None]
# Reading a loss waits for the GPU, so that is done seldom.
_STEPS_UNREAD = 50
# The loss scaler skips a few steps while it looks for its scale.
_USUALLY_SKIPPED = 0.1
# Large and odd, so that no epoch of one small seed repeats an epoch of another.
_EPOCH_STRIDE = 0x9E3779B1


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    #: The validation score after each epoch, where that was measured.
    scores: list[float] = field(default_factory=list)
    #: The time and the questions of the optimizer's steps alone.
    seconds: float = 0.0
    questions: int = 0
    kept_epoch: int = 0


@dataclass
class TrainingLoop:
    network: Network
    method: Objective
    options: TrainOptions
    questions: Sequence[Example]
    processes: ProcessGroup
    validate: Callable[[], float] | None = None
    checkpoints: Checkpoints | None = None
    log_metrics: LogMetrics = lambda step, values: None

    def run(self, title: str) -> History:
        options, model = self.options, self.network.model
        self._per_epoch = math.ceil(len(self.questions) / options.batch_size)
        self._total = options.epochs * self._per_epoch
        self._unread: list[torch.Tensor] = []
        groups = (question.sequences for question in self.questions)
        with used_embeddings_only(model, self.network.hardware, groups) as rows:
            self._rows: UsedEmbeddings | None = rows
            self._stepper = TrainingStep(self.network, self.method, options, self.processes)
            history = self._resume()
            self._stepper.reserve_memory()
            with (
                tracking(title, self._total - len(history.losses), "steps") as advance,
                self.checkpoints.catching_signals() if self.checkpoints else nullcontext(),
            ):
                for epoch in range(
                    max(len(history.losses) - 1, 0) // self._per_epoch, options.epochs
                ):
                    self._train(epoch, advance)
                    if self._should_stop(epoch + 1):
                        break
            self._check_updates()
            if self._best:
                self._stepper.set_weights(self._best)
            self._decay_until(history.kept_epoch)
        return history

    def _resume(self) -> History:
        self._history, self._best = History(), dict[str, torch.Tensor]()
        if state := self.checkpoints.newest() if self.checkpoints else None:
            self._stepper.restore(state)
            self._history, self._best = History(**state["history"]), state["best"]
            log.info(f"Resuming after step {len(self._history.losses):,} of {self._total:,}.")
        if len(set(self.processes.all_gather(len(self._history.losses)))) > 1:
            raise ModelError(
                "The processes see different checkpoints. Put the run on a shared disk."
            )
        return self._history

    def _train(self, epoch: int, advance: Advance) -> None:
        history, seed = self._history, self.options.seed
        done = len(history.losses)
        steps = itertools.islice(self._steps(epoch), done - epoch * self._per_epoch, None)
        self.network.trainable.train()
        self._since = time.perf_counter()
        # An error can be shared at an exchange, and not while gradients are reduced. So one comes
        # between a step and all else that may fail.
        self.processes.all_gather("the epoch begins")
        for number, (step, questions) in enumerate(steps, done + 1):
            drawn = np.random.SeedSequence([seed, number, self.processes.rank]).generate_state(1)
            self._unread.append(self._stepper.run(step, self._lr(number), int(drawn[0])))
            history.questions += questions
            if not self.network.hardware.is_gpu or number % _STEPS_UNREAD == 0:
                self._read_losses()
            advance(1)
            self._save_if_due(number)
        self._read_losses()

    def _save_if_due(self, step: int) -> None:
        """A signal to any process saves the run, and stops them all."""
        saving = self.checkpoints
        own = (saving.is_due(step), saving.interrupted) if saving else (False, False)
        dues, signals = zip(*self.processes.all_gather(own), strict=True)
        if saving and (dues[0] or any(signals)):
            self._read_losses()
            self._save(saving)
            if any(self.processes.all_gather(saving.interrupted)):
                raise KeyboardInterrupt

    def _save(self, saving: Checkpoints) -> None:
        if self.processes.is_main_process:
            state = {"history": asdict(self._history), "best": self._best}
            saving.save(len(self._history.losses), self._stepper.state() | state)
        self._since = time.perf_counter()

    def _steps(self, epoch: int) -> Iterator[tuple[Step, int]]:
        """Each step of an epoch, with its number of questions."""
        options = self.options
        # The method draws from a stream of its own, so that both get the same batches of questions.
        seed = options.seed ^ (epoch * _EPOCH_STRIDE % 2**32)
        shared, own = (torch.Generator().manual_seed(seed ^ mask) for mask in (0, 2**32 - 1))
        drawn = torch.randperm(len(self.questions), generator=shared).tolist()
        order = [self.questions[number] for number in drawn]
        size = options.batch_size
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        return zip(self.method.steps(batches, own), map(len, batches), strict=True)

    def _lr(self, step: int) -> float:
        """A linear rise and a linear fall. No step, counted from 1, has a rate of zero."""
        options, total = self.options, self._total
        rising = math.ceil(options.warmup * total)
        return options.lr * (
            step / rising if step <= rising else (total - step + 1) / (total - rising)
        )

    def _read_losses(self) -> None:
        history = self._history
        for loss in torch.stack(self._unread).tolist() if self._unread else ():
            step = len(history.losses) + 1
            if not math.isfinite(loss):
                raise self._diverged(step)
            history.losses.append(loss)
            self.log_metrics(step, {"train/loss": loss, "train/lr": self._lr(step)})
        if self._stepper.always_overflows():
            raise _overflowed()
        now = time.perf_counter()
        self._unread, history.seconds, self._since = [], history.seconds + now - self._since, now

    def _should_stop(self, epoch: int) -> bool:
        """Validate after an epoch, counted from 1, and keep its weights if they are the best."""
        history, options = self._history, self.options
        picking = options.keep == "best"
        if not picking:
            history.kept_epoch = epoch
        # The caller evaluates the model that is kept.
        if self.validate is None or (epoch == options.epochs and not picking):
            return False
        self._decay_until(epoch)
        score = self._validated(self.validate)
        log.info(f"Epoch {epoch} of {options.epochs}: {score:.1f} on validation.")
        self.log_metrics(len(history.losses), {"validation/score": score})
        if picking and score > max(history.scores, default=-math.inf):
            history.kept_epoch = epoch
            weights = self._stepper.weights.items()
            self._best = {name: weight.detach().to("cpu", copy=True) for name, weight in weights}
        history.scores.append(score)
        return options.patience is not None and epoch - history.kept_epoch >= options.patience

    def _validated(self, validate: Callable[[], float]) -> float:
        """Validation may take longer than a scheduler waits, and is done again on resuming."""
        if (saving := self.checkpoints) is None:
            return validate()
        try:
            with saving.stopping_at_once():
                return validate()
        except KeyboardInterrupt:
            self._save(saving)
            raise

    def _check_updates(self) -> None:
        steps = len(self._history.losses)
        skipped = steps - self._stepper.updates()
        if skipped == steps:
            raise _overflowed()
        if skipped > _USUALLY_SKIPPED * steps:
            log.warning(
                f"{skipped:,} of {steps:,} steps overflowed in float16, and were skipped. "
                "--precision float32 skips none."
            )

    def _decay_until(self, epoch: int) -> None:
        if self._rows:
            decay, steps = self.options.weight_decay, range(1, epoch * self._per_epoch + 1)
            self._rows.decay = math.prod(1 - self._lr(step) * decay for step in steps)

    def _diverged(self, step: int) -> ModelError:
        half = self.network.hardware.precision != "float32"
        cure = (
            "Nothing had been learnt yet. The method's loss may not allow for logits that are "
            "padded with minus infinity, or the model's weights are damaged: get it again"
            if step == 1
            else f"The learning rate of {self.options.lr:g} is the usual cause: lower --lr"
        )
        return ModelError(
            f"Training stopped at step {step}, as the loss or its gradient is NaN or infinite. "
            f"{cure}{', or try --precision float32' if half else ''}."
        )


def _overflowed() -> ModelError:
    return ModelError(
        "The gradients overflow in float16 at every step, so the model is not being trained. Give "
        "--precision float32, or bfloat16 where the GPU has it."
    )
