"""An SSB that its base station sent only in part, as when the transmitter runs out of samples.

Interference can only add power. So where a stretch of the SSB holds far less than the cell's
power in the rest of it, the cell was silent.
"""

import numpy as np

from nrwatch.nr.grid import pilot_grid
from nrwatch.receiver import channel, snippet
from nrwatch.receiver.channel import OCCUPIED, energy
from nrwatch.receiver.layer import Layer
from nrwatch.receiver.types import Samples

_BLOCKS = 8  # in a symbol. Each then holds 30 independent samples, or 16 of the PSS
_SUBCARRIERS = OCCUPIED.sum(axis=1, keepdims=True).astype(np.float32)
_PSS_RANK = int(channel.BASES[0].any(axis=1).sum())
_SILENT = 0.15  # of the cell's power: chance takes a block this low once in 10^8
_DEVIATIONS = 5.5  # taken off a correlation: the channel was fitted to any jammer too
_LOUDEST_PSS = 4.0  # over the beam's usual power. A louder one is spoofed
_STILL_THERE = 0.3  # of a quiet stretch's power: if this much is the cell's, the gain was lower


def full_power(grid: Samples, layer: Layer, usual_power: float) -> float:
    """For a truncated SSB, the cell's power per element where it was sent. Otherwise 0.

    `grid` has no other cell in it. `usual_power` is the beam's in its last whole SSB, or 0.
    """
    blocks = _blocks(grid)
    parts = blocks.view(np.float32)
    powers = np.einsum("lbn,lbn->lb", parts, parts) / (_SUBCARRIERS * blocks.shape[-1])
    if not powers.min() < _SILENT * powers.max():
        return 0.0

    known = pilot_grid(layer.pci, layer.dmrs_index) if layer.sent is None else layer.sent
    expected = channel.equalize(grid, layer.pci, layer.dmrs_index)[0] * known
    cell_power = max(map(_least_power, grid[1:], expected[1:]))
    of_pss = _pss_power(grid[0], known[0])
    only_pss = cell_power < _SILENT * of_pss
    if of_pss < _LOUDEST_PSS * usual_power:
        cell_power = max(cell_power, min(of_pss, usual_power))
    silent = powers < _SILENT * cell_power
    if not silent.any():
        return 0.0

    # Where the radio's gain was lower, the cell is still there. If only pilots are known, the
    # share of the signal that they make up is allowed for.
    shares = (known != 0).sum(axis=1) / _SUBCARRIERS[:, 0]
    coherent = sum(
        abs(np.vdot(wanted[quiet], heard[quiet])) ** 2 / (energy(wanted[quiet]) + 1e-30) / share
        for wanted, heard, quiet, share in zip(
            _blocks(expected), blocks, silent, shares, strict=True
        )
    )
    if coherent > _STILL_THERE * energy(blocks[silent]) and (layer.mib or not only_pss):
        return 0.0
    return float(np.median(powers[~silent]))


def _pss_power(row: Samples, pss: Samples) -> float:
    """The power per element of symbol 0 that the PSS explains, through any usual channel."""
    weights = channel.BASES[0] @ (row * pss * channel.CENTRE)
    count, fitted = float(_SUBCARRIERS[0, 0]), energy(weights)
    noise = (energy(row * pss) - fitted) / (count - _PSS_RANK)
    return max(fitted - 2 * _PSS_RANK * noise, 0.0) / count


def _blocks(grid: Samples) -> Samples:
    """(4, 8, 48) the symbols in time."""
    return snippet.modulate(grid).reshape(len(grid), _BLOCKS, -1)


def _least_power(row: Samples, expected: Samples) -> float:
    """A lower bound on the power per element with which `expected` is in a symbol."""
    used = expected != 0
    count = max(int(used.sum()), 1)
    matched = float(abs(np.vdot(expected, row))) ** 2 / (energy(expected) + 1e-30)
    noise = max(energy(row[used]) - matched, 0.0) / count
    return float(max(matched**0.5 - _DEVIATIONS * noise**0.5, 0.0) ** 2 / count)
