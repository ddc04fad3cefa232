"""DeBERTa-v3's disentangled attention on a GPU, as one fused attention with a bias.

The stock layer copies all 512 relative positions for every sequence. This one copies none, and
takes only the positions that occur at the rectangle's width.
"""

from collections.abc import Sequence
from types import MethodType
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from ..batching import rounded_up
from ..hardware import Hardware
from ..tokenization import Tokens
from .rectangles import Rectangles

_POSITION_MULTIPLE = 8


class DebertaRectangles(Rectangles):
    # With fewer, the padding would cost more arithmetic than the attention saves.
    widths = 8

    @staticmethod
    def suits(config: Any) -> bool:
        return bool(
            config.model_type == "deberta-v2"
            and config.relative_attention
            and getattr(config, "share_att_key", False)
            and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        )

    def __init__(self, model: Any, hardware: Hardware, max_length: int) -> None:
        super().__init__(model, hardware, max_length)
        encoder = self._encoder = model.base_model.encoder
        self._attentions = [layer.attention.self for layer in encoder.layer]
        self._span = self._attentions[0].pos_ebd_size
        self._by_width: dict[int, tuple[slice, torch.Tensor]] = {}
        self._stock_positions, embeddings = encoder.get_rel_pos, encoder.get_rel_embedding
        encoder.get_rel_embedding = lambda: embeddings()[self._current[0]]
        encoder.get_rel_pos = lambda *_: self._current[1]
        encoder.get_attention_mask = self._additive
        for attention in self._attentions:
            attention.forward = MethodType(_attend, attention)

    def remove(self) -> None:
        encoder = self._encoder
        del encoder.get_rel_embedding, encoder.get_rel_pos, encoder.get_attention_mask
        for attention in self._attentions:
            del attention.forward

    def inputs(self, sequences: Sequence[Tokens]) -> dict[str, Any]:
        width = self.width(sequences)
        if width not in self._by_width:
            self._by_width[width] = self._positions(width)
        self._current = self._by_width[width]
        return super().inputs(sequences)

    def _positions(self, width: int) -> tuple[slice, torch.Tensor]:
        """The relative embeddings in use, and which of them each pair of tokens reads."""
        relative, span = self._stock_positions(torch.empty(width, 0))[0], self._span
        reach = min(rounded_up(int(relative.abs().max()) + 1, _POSITION_MULTIPLE), span)
        places = (torch.stack([relative, -relative]) + reach).clamp(0, 2 * reach - 1)
        return slice(span - reach, span + reach), self.hardware.put(places.numpy())

    def _additive(self, mask: torch.Tensor) -> torch.Tensor:
        return mask[:, None, None].to(self.hardware.dtype).log()


def _attend(
    module: Any,
    states: torch.Tensor,
    mask: torch.Tensor,
    *unused: Any,
    relative_pos: torch.Tensor,
    rel_embeddings: torch.Tensor,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    (count, width, _), heads = states.shape, module.num_attention_heads
    # Autocast would cast each of these once for every projection.
    states, relative = states.to(mask.dtype), module.pos_dropout(rel_embeddings).to(mask.dtype)
    query, key, value = (
        project(states).view(count, width, heads, -1)
        for project in (module.query_proj, module.key_proj, module.value_proj)
    )

    def scores(content: torch.Tensor, project: Any, places: torch.Tensor) -> torch.Tensor:
        positions = project(relative).view(relative.shape[0], heads, -1).permute(1, 2, 0)
        every = torch.bmm(content.flatten(0, 1).transpose(0, 1), positions)
        every = every.view(heads, count, width, -1).transpose(0, 1)
        return every.gather(-1, places.expand(count, heads, width, width))

    scaling = (3 * query.shape[-1]) ** -0.5
    to_position = scores(query, module.key_proj, relative_pos[0])
    to_content = scores(key, module.query_proj, relative_pos[1]).mT
    attended = scaled_dot_product_attention(
        query.transpose(1, 2),
        key.transpose(1, 2),
        value.transpose(1, 2),
        torch.add(mask, to_position + to_content, alpha=scaling).contiguous(),
        module.dropout.p if module.training else 0.0,
        scale=scaling,
    )
    return attended.transpose(1, 2).flatten(2), None
