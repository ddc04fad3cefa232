"""LoRA adapters, and folders that hold them without the model that they adapt."""

import copy
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file

from ..errors import ModelError, UsageError
from .fast.internals import weights_only
from .loading import model_revision, text_config
from .options import TrainOptions

#: In config.json.
_BASE = "mcqa_kit_base"
#: peft's names, so that it loads the folder too.
_FILE, _PREFIX, _ADAPTER = "adapter_model.safetensors", "base_model.model.", ".default"


@dataclass(frozen=True)
class Base:
    """The pretrained model that an adapter belongs to."""

    name: str
    revision: str
    rank: int
    quantize: str | None
    #: Before a padding token was added.
    vocabulary: int

    @classmethod
    def of(cls, name: str, config: Any, options: TrainOptions) -> Self:
        place = str(Path(name).resolve()) if Path(name).is_dir() else name
        size = text_config(config).vocab_size
        return cls(place, model_revision(name), options.lora or 0, options.quantize, size)

    @classmethod
    def take_from(cls, config: Any) -> Self | None:
        """If the config is an adapter's, it becomes that of the model to load."""
        stored = vars(config).pop(_BASE, None)
        if stored:
            text_config(config).vocab_size = stored["vocabulary"]
        return cls(**stored) if stored else None

    def pinned(self, adapter: str) -> dict[str, str]:
        """The keywords for `from_pretrained` that give the very weights that were adapted."""
        if not Path(self.name).is_absolute():
            return {"revision": self.revision}
        if not Path(self.name).is_dir() or model_revision(self.name) != self.revision:
            raise ModelError(
                f"{adapter} holds only an adapter for {self.name}, which is missing or has "
                "changed. Restore that model, or train the run again."
            )
        return {}

    def check_continues(self, adapter: str, options: TrainOptions) -> None:
        """A new adapter cannot be stored on top of another, nor one be merged into 4 bits."""
        same = (options.lora, options.quantize) == (self.rank, self.quantize)
        if (options.save == "adapter" or self.quantize) and not same:
            how = f"--quantize {self.quantize}" if self.quantize else "--save adapter"
            raise UsageError(f"{adapter} holds an adapter. Continue with --lora {self.rank} {how}.")


class Adapter:
    """While it is in a model, only it, the head and the weights that started at random train."""

    def __init__(self, model: Any, rank: int, new_weights: set[str]) -> None:
        self._model = model
        new = [weight for name, weight in model.named_parameters() if name in new_weights]
        with warnings.catch_warnings(), weights_only():
            from peft import LoraConfig, get_peft_model

            config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            # peft sets this itself for GPT-2's transposed layers, and says so.
            warnings.filterwarnings("ignore", "fan_in_fan_out")
            self._adapted = get_peft_model(model.base_model, config)
        for weight in new:
            weight.requires_grad_(True)
        # New modules start in training mode.
        model.train(model.training)

    def merge(self) -> None:
        self._adapted.merge_and_unload()
        self._model.requires_grad_(True)

    def save(self, folder: Path, base: Base) -> None:
        model, settings = self._model, copy.copy(self._adapted.peft_config["default"])
        config = copy.deepcopy(model.config)
        vars(config).pop("quantization_config", None)
        setattr(config, _BASE, asdict(base))
        config.save_pretrained(folder)
        weights = self._weights()
        save_file({name: each.detach() for name, each in weights.items()}, Path(folder, _FILE))
        names = [name.removeprefix(_PREFIX) for name in weights]
        settings.target_modules = {name.split(".lora_")[0] for name in names if ".lora_" in name}
        # A pooler that started at random is stored whole, beneath its own adapter.
        heads = {name.split(".")[0] for name in names} - {model.base_model_prefix}
        settings.modules_to_save, settings.base_model_name_or_path = sorted(heads), base.name
        settings.revision = None if Path(base.name).is_absolute() else base.revision
        settings.save_pretrained(folder)

    @torch.no_grad()
    def load(self, folder: str) -> set[str]:
        """The names of the weights that it lacks. Another method's head is among them."""
        from transformers.utils import cached_file

        stored, lacking = load_file(cached_file(folder, _FILE)), set()
        for name, weight in self._weights().items():
            if name in stored and stored[name].shape == weight.shape:
                weight.copy_(stored[name])
            else:
                lacking.add(name.removeprefix(_PREFIX).replace(".base_layer", ""))
        return lacking

    def _weights(self) -> dict[str, torch.Tensor]:
        named = self._model.named_parameters()
        return {_PREFIX + n.replace(_ADAPTER, ""): w for n, w in named if w.requires_grad}
