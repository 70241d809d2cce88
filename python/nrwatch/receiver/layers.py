"""Takes a grid apart into the SSBs and tones that lie in it, and what is left.

The cells of one network send their SSBs at the same time and frequency. Each is found, decoded
and subtracted, strongest first.
"""

from dataclasses import dataclass, replace

import numpy as np

from nrwatch import _kernels
from nrwatch.receiver import channel, sync, tones
from nrwatch.receiver.channel import FREEDOM, NOISE_SHARE, OCCUPIED, Fit
from nrwatch.receiver.layer import Layer
from nrwatch.receiver.mixture import Mixture
from nrwatch.receiver.neighbours import Hints
from nrwatch.receiver.types import Samples

_MOST_CELLS = 16  # only bounds the work: the fits of so many would leave no noise to measure
_TONE_PASSES, _OVERWHELMING = 3, 0.3  # the second is a share of the grid's power
_SETTLED = 0.02  # of the residual: a smaller change in the tones is not worth another pass
_TAKEN_BY_TONE = 2e-4  # of the neighbours' power, once their fits and its own have settled
_PEAKED = 5.5  # the strongest subcarrier over the mean, below which there is no tone
_CROWDED = 1.2  # occupied elements over empty ones: two deviations above what noise gives
_CONTRAST = np.where(OCCUPIED, 1 / NOISE_SHARE[OCCUPIED].sum(), -_CROWDED / (~OCCUPIED).sum())
_CONTRAST = _CONTRAST.astype(np.float32)


@dataclass(frozen=True, slots=True)
class Separation:
    """`fit` is the first cell's, with every cell out of its residual."""

    fit: Fit
    alone: Samples  # (4, 240) the grid without its tones and the other cells
    layers: list[Layer]  # the first cell, then the others
    neighbour_power: float = 0.0
    doubt_power: float = 0.0
    leakage: Samples | None = None
    tone_power: float = 0.0


def separate(grid: Samples, calm: Samples, own: Layer, hints: Hints) -> Separation:
    """`calm` is the grid with strong tones roughly turned down, for a first try at decoding."""
    for layer in hints.decoded:
        if layer.mib and (layer.pci, layer.dmrs_index) == (own.pci, own.dmrs_index):
            own.mib, own.sent, own.l_max = layer.mib, layer.sent, layer.l_max
    first = own.fit(grid, calm)
    peak, contrast = _kernels.screen(first.residual, _CONTRAST)
    if peak < _PEAKED and contrast <= 0 and not (hints.decoded or hints.likely):
        return Separation(first, grid, [own])  # as nearly every SSB is
    found = None
    for _ in range(_TONE_PASSES):
        if not (more := tones.find(first.residual, own.sent)):
            break
        # Tones far above the cell pass for its CFO and echoes, so the fit is no guide to them.
        overwhelming = channel.energy(more.spread) > _OVERWHELMING * channel.energy(grid)
        if overwhelming:
            more = tones.find(grid, own.sent) or more
        found, grid = found + more if found else more, grid - more.spread
        first = own.fit(grid, grid)
        if not overwhelming:
            break
    parts = _cells(grid, own, first, hints)
    for _ in range(_TONE_PASSES if len(parts.layers) > 1 else 0):
        # The neighbours hid weak tones, and were partly taken for strong ones.
        before = found.spread if found else np.zeros_like(grid)
        if not (again := tones.find(parts.alone + before, own.sent)):
            break
        change = again.spread - before
        if channel.energy(change) < _SETTLED * channel.energy(parts.fit.residual):
            break
        found, grid = again, grid - change
        parts = _cells(grid, own, own.fit(grid, grid), Hints(parts.layers[1:], hints.likely))
    if not found:
        return parts
    residual = parts.fit.residual + found.gathered
    noise = channel.energy(residual) / FREEDOM
    return replace(
        parts,
        fit=replace(parts.fit, residual=residual, noise_power=noise),
        doubt_power=parts.doubt_power + _TAKEN_BY_TONE * found.count * parts.neighbour_power,
        tone_power=max(noise - parts.fit.noise_power, 0.0),
        leakage=found.spread - found.gathered,
    )


def _cells(grid: Samples, own: Layer, first: Fit, hints: Hints) -> Separation:
    crowded = _kernels.screen(first.residual, _CONTRAST)[1] > 0
    if not (crowded or hints.decoded or hints.likely):
        return Separation(first, grid, [own])
    mixture = Mixture(grid, own)
    for layer in hints.decoded:
        if layer.pci != own.pci:
            mixture.add(layer)
    settled = 1  # how many cells the mixture had when it last settled
    while len(mixture.layers) < _MOST_CELLS:
        if len(mixture.layers) > settled:
            mixture.settle()
            settled = len(mixture.layers)
        _add_likely(mixture, hints.likely)
        if len(mixture.layers) == settled and not _add_unknown(mixture):
            break
    if len(mixture.layers) == 1:
        return Separation(first, grid, [own])
    alone, fit = mixture.finish()
    return Separation(fit, alone, mixture.layers, mixture.neighbour_power, mixture.error_power)


def _add_likely(mixture: Mixture, likely: list[Layer]) -> None:
    taken = {layer.pci for layer in mixture.layers}
    for layer in likely:
        if layer.pci in taken:
            continue
        if match := sync.known_cell(mixture.residual, layer.pci):
            mixture.add(replace(layer, dmrs_index=match.dmrs_index, delay=match.delay))
        elif layer.predicted:
            sent = layer.grid_of(layer.predicted)
            if sync.holds(mixture.residual, sent, layer.delay):
                mixture.add(replace(layer, sent=sent))


def _add_unknown(mixture: Mixture) -> bool:
    layers = mixture.layers
    if match := sync.other_cell(mixture.residual, [layer.pci for layer in layers]):
        l_max = layers[0].l_max
        mixture.add(Layer(match.pci, match.dmrs_index, l_max, match.delay, confirmed=match.sure))
    return match is not None
