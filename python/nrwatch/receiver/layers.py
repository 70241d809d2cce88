"""Takes a grid apart into the SSBs that lie in it, and what is left.

The cells of one network send their SSBs at the same time and frequency. Each is decoded and
fitted with the others taken out, in turn, until the fits settle.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nrwatch import _kernels
from nrwatch.nr import pbch
from nrwatch.nr.grid import layout, pilot_grid
from nrwatch.receiver import channel, snippet, sync, tones
from nrwatch.receiver.channel import FREEDOM, NOISE_SHARE, OCCUPIED, Fit
from nrwatch.receiver.types import Samples

_MOST_CELLS = 4
_MOST_SWEEPS = 8
_SETTLED = 0.96  # a sweep that leaves this much of the residual is the last
_TONE_PASSES, _OVERWHELMING = 3, 0.3  # the second is a share of the grid's power
_PEAKED = 5.5  # the strongest subcarrier over the mean, below which there is no tone
_CROWDED = 1.2  # occupied elements over empty ones: two deviations above what noise gives
_CONTRAST = np.where(OCCUPIED, 1 / NOISE_SHARE[OCCUPIED].sum(), -_CROWDED / (~OCCUPIED).sum())
_CONTRAST = _CONTRAST.astype(np.float32)
_KEPT = float(NOISE_SHARE[OCCUPIED].mean())  # of the noise, by each cell's fit


@dataclass(slots=True)
class Layer:
    """One cell's SSB. `l_max` is the best guess at its beam count, until decoding settles it."""

    pci: int
    dmrs_index: int
    l_max: int
    delay: int = 0  # snippet samples after the SSB that was cut for
    mib: pbch.Mib | None = None
    sent: Samples | None = None  # (4, 240) once decoded

    @property
    def ssb_index(self) -> int:
        return self.dmrs_index % self.l_max

    def fit(self, grid: Samples, calm: Samples) -> Fit:
        """`calm` is the grid without strong tones, for decoding."""
        pci = self.pci
        if not self.mib:
            gains, soft = channel.equalize(calm, pci, self.dmrs_index)
            self._decode(soft.take(layout(pci).pbch))
            if not self.mib:
                return channel.fit_pilots(grid, gains, pci, self.dmrs_index)
        if self.sent is None:
            self.sent = pilot_grid(pci, self.dmrs_index).copy()
            self.sent.put(layout(pci).pbch, pbch.encode(self.mib, pci, self.ssb_index))
        return channel.fit(grid, self.sent)

    def _decode(self, soft: Samples) -> None:
        """DM-RS indices 4 to 7 are the upper four of eight beams, or the four beams of a second
        half-frame (TS 38.211, 7.4.1.4.1). The two scramble differently, so the CRC tells which.
        """
        for l_max in (self.l_max, 12 - self.l_max) if self.dmrs_index >= 4 else (self.l_max,):
            if mib := pbch.decode(soft, self.pci, self.dmrs_index % l_max):
                self.mib, self.l_max = mib, l_max
                return

    def leftover(self, power: float) -> float:
        """At most how much of this SSB's `power` its fit leaves behind."""
        late = max(self.delay - (snippet.PREFIX - snippet.EARLY), -snippet.EARLY - self.delay, 0)
        return power * (0.004 + 6 * late / snippet.FFT_SIZE if self.mib else 1.0)


@dataclass(frozen=True, slots=True)
class Separation:
    """`fit` is the first cell's, with every cell out of its residual."""

    fit: Fit
    neighbours: tuple[int, ...] = ()
    neighbour_power: float = 0.0
    doubt_power: float = 0.0
    leakage: Samples | None = None
    tone_power: float = 0.0


def separate(grid: Samples, calm: Samples, own: Layer, likely: Collection[int]) -> Separation:
    """`calm` is the grid with strong tones roughly turned down, for a first try at decoding.

    `likely` are the PCIs of the neighbours that lay on this beam before.
    """
    first = own.fit(grid, calm)
    peak, contrast = _kernels.screen(first.residual, _CONTRAST)
    if peak < _PEAKED and contrast <= 0:  # as nearly every SSB is
        return Separation(first)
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
    parts = _cells(grid, own, first, likely)
    if not found:
        return parts
    residual = parts.fit.residual + found.gathered
    noise = channel.energy(residual) / FREEDOM
    return replace(
        parts,
        fit=replace(parts.fit, residual=residual, noise_power=noise),
        # Each tone's fit took a little of the neighbours with it.
        doubt_power=parts.doubt_power + 0.01 * found.count * parts.neighbour_power,
        tone_power=max(noise - parts.fit.noise_power, 0.0),
        leakage=found.spread - found.gathered,
    )


def _cells(grid: Samples, own: Layer, first: Fit, likely: Collection[int]) -> Separation:
    layers, fits = [own], [first]
    residual = fits[0].residual
    signals = [grid - residual]
    while len(layers) < _MOST_CELLS and _kernels.screen(residual, _CONTRAST)[1] > 0:
        if not (other := sync.other_cell(residual, [layer.pci for layer in layers], likely)):
            break
        layers.append(Layer(other[0], other[1], own.l_max, other[2]))
        fits.append(fits[0])
        signals.append(np.zeros_like(grid))
        for _ in range(_MOST_SWEEPS):
            before = channel.energy(residual)
            for n in reversed(range(len(layers))):
                ramp = sync.advance(layers[n].delay)
                alone = residual + signals[n]
                fits[n] = layers[n].fit(alone * ramp, alone * ramp)
                residual = fits[n].residual * ramp.conj()
                signals[n] = alone - residual
            if channel.energy(residual) > _SETTLED * before:
                break
    if len(layers) == 1:
        return Separation(fits[0])

    others = list(zip(layers[1:], fits[1:], strict=True))
    # Each further fit took some noise with it. Put that back, so that the level means the same.
    kept = 1 - (1 - _KEPT) / _KEPT * sum(layer.mib is not None for layer, _ in others)
    residual = np.where(OCCUPIED, residual / np.float32(np.sqrt(kept)), residual)
    first = fits[0]
    noise = channel.energy(residual) / FREEDOM
    return Separation(
        Fit(first.channel, residual, first.signal_power, noise, first.cfo),
        tuple(layer.pci for layer, _ in others),
        sum(fit.signal_power for _, fit in others),
        sum(layer.leftover(fit.signal_power) for layer, fit in others),
    )
