"""The only module that imports PyTorch. Scoring applies the same layers to NumPy arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

type Tensor = Any  # a `torch.Tensor`; PyTorch is optional, so its type cannot be imported
type Parameters = dict[str, Tensor]

INITIAL_STD = 0.05


def train_parameters(
    shapes: Mapping[str, tuple[int, ...]],
    compute_batch_loss: Callable[[Parameters], Tensor],
    step_count: int,
    learning_rate: float,
    weight_decay: float,
) -> dict[str, np.ndarray]:
    """Minimize a loss with AdamW, and return the parameters as arrays.

    Args:
        shapes: The shape of each parameter, by name.
        compute_batch_loss: Samples a new batch on each call, and returns its loss.
        step_count: The number of batches.
        learning_rate: The initial rate, which decays linearly to 0.
        weight_decay: AdamW's decoupled weight decay.
    """
    import torch

    torch.set_num_threads(1)  # with more threads, the result would depend on the machine
    generator = torch.Generator().manual_seed(0)
    parameters = {
        name: (INITIAL_STD * torch.randn(shape, generator=generator)).requires_grad_()
        for name, shape in shapes.items()
    }
    optimizer = torch.optim.AdamW(
        parameters.values(), learning_rate, weight_decay=weight_decay, fused=True
    )
    for step in range(step_count):
        optimizer.param_groups[0]["lr"] = learning_rate * (1 - step / step_count)
        optimizer.zero_grad()
        compute_batch_loss(parameters).backward()
        optimizer.step()
    return {name: tensor.detach().numpy() for name, tensor in parameters.items()}


def sum_embeddings(embeddings: Tensor, features: csr_matrix) -> Tensor:
    """Return `features @ embeddings`."""
    import torch

    return torch.nn.functional.embedding_bag(
        torch.from_numpy(features.indices).long(),
        embeddings,
        torch.from_numpy(features.indptr).long()[:-1],
        mode="sum",
        per_sample_weights=torch.from_numpy(features.data).float(),
    )


def select_rows(tensor: Tensor, row_indexes: np.ndarray) -> Tensor:
    """Return `tensor[row_indexes]`, with a much faster backward pass than indexing has."""
    import torch

    return tensor.index_select(0, torch.from_numpy(row_indexes).long())
