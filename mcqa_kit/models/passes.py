"""Splits work into passes through the model, each of like lengths and of bounded size."""

from collections.abc import Iterator, Sequence

import torch

# A CPU is at its fastest on passes that stay in its caches, and a GPU needs large ones. Padded
# passes are smaller, so that their sequences are nearer in length.
_TOKENS = {"cpu": (768, 3072), "mps": (4096, 4096), "cuda": (8192, 16384)}


def usual_budget(device: torch.device, packed: bool) -> int:
    return _TOKENS[device.type][packed]


def passes(lengths: Sequence[Sequence[int]], budget: int, packed: bool) -> Iterator[list[int]]:
    """The numbers of the groups in each pass, longest first, from each group's lengths."""
    if packed and (total := sum(map(sum, lengths))):
        # Equal passes, so that no small one is left over.
        budget = min(budget, -(-total // -(-total // budget)) + max(map(sum, lengths)))
    taken: list[int] = []
    size = 0
    for number in sorted(range(len(lengths)), key=lambda n: max(lengths[n]), reverse=True):
        own = lengths[number]
        more = sum(own) if packed else len(own) * max(lengths[taken[0]] if taken else own)
        if taken and size + more > budget:
            yield taken
            taken, size, more = [], 0, sum(own) if packed else len(own) * max(own)
        taken.append(number)
        size += more
    if taken:
        yield taken
