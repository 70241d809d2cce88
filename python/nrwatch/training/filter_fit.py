"""Fits the filter's network to sequences of rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f
from torch.nn.utils.rnn import pad_sequence
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from nrwatch.models.recurrent import LAGS, Weights
from nrwatch.training.filter_rows import Rows

_WIDTH = 96
_BATCH_STEPS = 4000
_KEPT_ROUNDS = 3  # whose sequences are learnt from again, but for the first's
_KEPT_SHARE = 0.6
_RATE, _DECAY, _DROPOUT = 4e-3, 0.15, 0.15
_INPUT_DROPOUT, _OFFSET = 0.02, 0.04
_FALSE_ALARM_WEIGHT = 0.5  # of the square of a clean step's log odds, where they are above 0
_UNSEEN_SHARE = 0.01  # of jammed steps, which show nothing and could only be learnt by heart
_LEVELS_WEIGHT = 0.2


class Network(nn.Module):
    """`nrwatch.models.recurrent.Recurrent`, for whole sequences."""

    def __init__(self, inputs: int, regressors: int) -> None:
        super().__init__()
        self.encoder = nn.Linear(inputs, _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, batch_first=True)
        self.hidden = nn.Linear(2 * _WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, LAGS + 1 + 2 * regressors)
        # Memories of 1 to 100 steps to begin with (Tallec and Ollivier, 2018).
        with torch.no_grad():
            admit, keep, _, _ = self.lstm.get_parameter("bias_hh_l0").view(4, -1)
            admit.copy_(-keep.uniform_(0, math.log(100)))

    def forward(self, inputs: Tensor, regressors: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, steps, LAGS + 1) log odds, and (batch, steps, 2) levels."""
        # A sequence keeps its dropout mask throughout, which is cheaper and suits a memory.
        mask = f.dropout(torch.ones(2, len(inputs), 1, _WIDTH), _DROPOUT, self.training)
        inputs = inputs * f.dropout(torch.ones_like(inputs[:, :1]), _INPUT_DROPOUT, self.training)
        if self.training:  # no site is known by its exact values
            inputs = inputs + _OFFSET * torch.randn_like(inputs[:, :1])
        encoded = self.encoder(inputs).relu() * mask[0]
        states = self.lstm(encoded)[0] * mask[1]
        out = self.head(self.hidden(torch.cat([states, encoded], -1)).relu())
        gains = out[..., LAGS + 1 :].unflatten(-1, (2, -1))
        return out[..., : LAGS + 1], (gains * regressors[..., None, :]).sum(-1)

    def weights(self) -> Weights:
        return {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}


def loss(network: nn.Module, batch: Sequence[Rows]) -> Tensor:
    inputs, regressors, jammed, levels = (
        pad_sequence([torch.from_numpy(each) for each in part], True, padding).float()
        for part, padding in zip(zip(*batch, strict=True), (0, 0, math.nan, math.nan), strict=True)
    )
    odds, estimates = network(inputs, regressors)
    missed = -(_UNSEEN_SHARE + (1 - _UNSEEN_SHARE) * odds.sigmoid()).log()
    raised = f.softplus(odds) + _FALSE_ALARM_WEIGHT * odds.relu().square()
    wrong = missed * (jammed == 1) + raised * (jammed == 0)
    off = f.smooth_l1_loss(estimates, levels.nan_to_num(), reduction="none", beta=0.1)
    total = wrong.sum() / LAGS + _LEVELS_WEIGHT * (off * ~levels.isnan()).sum()
    return total / _BATCH_STEPS


def batches(rng: np.random.Generator, sequences: Sequence[Rows]) -> list[list[Rows]]:
    """In random order, each of sequences of like length."""
    made: list[list[Rows]] = [[]]
    for rows in sorted(sequences, key=lambda rows: len(rows.inputs) * rng.uniform(0.9, 1.1)):
        if len(made[-1]) * len(rows.inputs) > _BATCH_STEPS:
            made.append([])
        made[-1].append(rows)
    return [made[n] for n in rng.permutation(len(made))]


def fit(
    draw: Callable[[Weights | None], list[Rows]],
    rounds: int,
    epochs: int,
    weights: Weights | None = None,
) -> Weights:
    """Each round has `epochs` on fresh sequences, which `draw` makes with the weights so far.

    Given `weights`, it goes on from those at half the learning rate, and keeps a share of them.
    """
    first = weights
    rng, rate = np.random.default_rng(0), _RATE / 2 if weights else _RATE
    older: list[Rows] = []
    torch.manual_seed(0)
    sequences = draw(weights)
    network = Network(sequences[0].inputs.shape[1], sequences[0].regressors.shape[1])
    if weights:
        network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.995))
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, (0.9, 0.99), weight_decay=_DECAY)
    for turn in range(rounds):
        work = [batch for _ in range(epochs) for batch in batches(rng, sequences + older)]
        for number, batch in enumerate(work):
            left = 1 - (turn + number / len(work)) / rounds
            optimizer.param_groups[0]["lr"] = rate * min(2 * left, 1, (1.001 - left) * 50)
            optimizer.zero_grad()
            loss(network, batch).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            average.update_parameters(network)
        weights = Network.weights(average.module)  # type: ignore[arg-type]
        if turn + 1 < rounds:
            older = (sequences + older)[: _KEPT_ROUNDS * len(sequences)] * (turn > 0)
            sequences = draw(weights)
    assert weights
    if first:  # which generalizes better than either (Wortsman and others, 2022)
        return {name: each + _KEPT_SHARE * (first[name] - each) for name, each in weights.items()}
    return weights
