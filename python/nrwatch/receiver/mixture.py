"""The SSBs of several cells in one grid, each fitted in turn with the others taken out."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from nrwatch import _kernels
from nrwatch.receiver import channel, sync
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED, Fit, energy
from nrwatch.receiver.layer import Layer
from nrwatch.receiver.snippet import CARRIERS, EARLY, FFT_SIZE, PREFIX, modulate
from nrwatch.receiver.types import Samples

_MOST_SWEEPS = 12
_SETTLED = 0.98  # a sweep that leaves this much of the residual is the last
_RETRY = 0.85  # a PBCH is tried again once the residual has fallen to this share
_LATER_COUNT = int(OCCUPIED[1:].sum())
_NEAR_PATHS, _FAR_PATHS = 4, 28  # snippet samples from a cell's strongest: usual, and at most
_MIDDLE = slice(FFT_SIZE // 4, -FFT_SIZE // 4)
_OWN_PARAMETERS = round(float((1 - NOISE_SHARE[1:]).sum()))
_LATER = np.array([[0], [1], [1], [1]], np.float32)
_LEAST_KEPT = 0.25  # of the noise, however many parameters are fitted
_EDGE_STEP = 4  # snippet samples
# A channel that needs more parameters, as it is longer or faster, leaves more behind. For each:
_UNMODELLED = 2e-5  # of the cell's power, from fading within a symbol and the faintest echoes
_UNRESOLVED = 7e-4  # of the noise, from the parts that were too weak to be worth fitting


def _polynomials() -> Samples:
    """(56, 240) orthonormal. The first n span the channels within about n / 2 samples of delay."""
    values = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, len(CARRIERS)), 55)
    return np.ascontiguousarray(np.linalg.qr(values)[0].T, np.complex64)


_POLYNOMIALS = _polynomials()


@cache
def _burst_basis(length: int) -> Samples:
    """(n, 240) orthonormal rows that span any signal in a transform's first `length` samples."""
    waves = np.exp(-2j * np.pi * np.outer(np.arange(length) - EARLY, CARRIERS) / FFT_SIZE)
    values, vectors = np.linalg.eigh(waves @ waves.conj().T)
    kept = values > 1e-3 * values[-1]
    rows = (vectors[:, kept] / np.sqrt(values[kept])).conj().T @ waves
    return np.ascontiguousarray(rows, np.complex64)


@lru_cache(maxsize=16)
def _edge_basis(first: int, last: int) -> Samples:
    """The same for its first `first` samples and its last `last`, which join in a circle."""
    ramp = np.exp(2j * np.pi * last * CARRIERS / FFT_SIZE).astype(np.complex64)
    basis: Samples = _burst_basis(first + last) * ramp
    return basis


def _edge_length(overrun: int, excess: np.ndarray) -> int:
    """How many samples to leave out at one end of a transform, where the strongest path of some
    cell is `overrun` beyond the prefix. `excess` is each sample's power less twice the usual."""
    gains = np.cumsum(excess[: max(overrun + _FAR_PATHS, 1)])
    length = max(int(gains.argmax()) + 2 if gains.max() > 0 else 0, overrun + _NEAR_PATHS)
    return _EDGE_STEP * math.ceil(length / _EDGE_STEP)


@dataclass(slots=True)
class _Part:
    layer: Layer
    signal: Samples  # (4, 240) row 0 is not yet out of the residual, and has an arbitrary phase
    power: float = 0.0
    parameters: int = 0
    failed_at: float = math.inf  # the noise power at which its PBCH last failed
    sent: Samples | None = None  # with its delay


class Mixture:
    """The first layer is the cell that the grid was cut for.

    Cells may share a PSS, so `residual` keeps symbol 0 as it came until `finish` fits them all.
    """

    def __init__(self, grid: Samples, own: Layer) -> None:
        self.residual = grid.copy()
        self._parts: list[_Part] = []
        self._edges = np.zeros_like(grid)
        self._edge_basis: Samples | None = None
        self.add(own)

    @property
    def layers(self) -> list[Layer]:
        return [part.layer for part in self._parts]

    @property
    def noise_power(self) -> float:
        return energy(self.residual[1:]) / self.residual[1:].size

    @property
    def _noise_kept(self) -> float:
        """The share of the noise that the fits have left in `noise_power`."""
        edges = 0 if self._edge_basis is None else len(self._edge_basis)
        parameters = sum(part.parameters for part in self._parts)
        return max((1 - edges / len(CARRIERS)) * (1 - parameters / _LATER_COUNT), _LEAST_KEPT)

    def add(self, layer: Layer) -> None:
        self._parts.append(_Part(layer, np.zeros_like(self.residual)))
        self._refit(self._parts[-1])

    def settle(self) -> None:
        """Fit each cell again until that gains nothing more."""
        self._parts[1:] = sorted(self._parts[1:], key=lambda part: -part.power)
        for _ in range(_MOST_SWEEPS):
            before = self.noise_power
            self._refit_edges()
            for part in self._parts:
                self._refit(part)
            if self.noise_power >= _SETTLED * before:
                break

    def _refit(self, part: _Part) -> None:
        layer, noise = part.layer, self.noise_power
        self.residual[1:] += part.signal[1:]
        retry = layer.sent is None and noise < _RETRY * part.failed_at
        if retry and part.failed_at < math.inf and part is not self._parts[0]:
            match = sync.match_cell(self.residual, layer.pci)  # it is clearer now than when found
            layer.delay, layer.dmrs_index = match.delay, match.dmrs_index
        ramp = sync.advance(layer.delay)
        if layer.sent is None:
            alone = self.residual * ramp
            gains, soft = channel.equalize(alone, layer.pci, layer.dmrs_index)
            if retry:
                layer.decode(soft)
                part.failed_at = noise
        if layer.sent is None:
            fit = channel.fit_pilots(alone, gains, layer.pci, layer.dmrs_index)
            part.signal, part.power = (alone - fit.residual) * ramp.conj(), fit.signal_power
            part.parameters = channel.WIENER_PARAMETERS
        elif part is self._parts[0]:
            fit = channel.fit(self.residual * _LATER, layer.sent)
            part.signal, part.parameters = self.residual - fit.residual, _OWN_PARAMETERS
            part.signal[0] = fit.channel[2] * layer.sent[0]
        else:
            if part.sent is None:
                part.sent = layer.sent * ramp.conj()
            part.signal, part.power, part.parameters = _kernels.fit_neighbour(
                self.residual, part.sent, _POLYNOMIALS, noise / self._noise_kept
            )
        self.residual[1:] -= part.signal[1:]

    def _refit_edges(self) -> None:
        """A cell that is too late or early for the prefix brings a piece of another symbol into
        each transform. That lies at the transform's ends, and those samples are left out."""
        least = 0.3 * self.noise_power  # a weaker cell's piece is lost in the noise
        delays = [0, *(part.layer.delay for part in self._parts[1:] if part.power > least)]
        self.residual[1:] += self._edges[1:]
        powers = (np.abs(modulate(self.residual[1:])) ** 2).sum(axis=0)
        excess = powers - 2 * powers[_MIDDLE].mean()
        first = _edge_length(max(delays) - (PREFIX - EARLY), excess)
        last = _edge_length(-min(delays) - EARLY, excess[::-1])
        self._edge_basis = basis = _edge_basis(first, last) if first or last else None
        self._edges[1:] = 0 if basis is None else self.residual[1:] @ basis.conj().T @ basis
        self.residual[1:] -= self._edges[1:]

    def _cancel_pss(self) -> Samples:
        """(240,) symbol 0 without the neighbours, by least squares on each cell's predicted PSS."""
        shapes = np.array([part.signal[0] for part in self._parts], np.complex128)
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-30
        if self._edge_basis is not None:
            shapes = np.concatenate([shapes, self._edge_basis])
        gram = shapes.conj() @ shapes.T + 1e-5 * np.eye(len(shapes))
        gains = np.linalg.solve(gram, shapes.conj() @ self.residual[0])
        row: Samples = (self.residual[0] - gains[1:] @ shapes[1:]).astype(np.complex64)
        return row

    def finish(self) -> tuple[Samples, Fit]:
        """The grid without the neighbours, and the first cell's fit to it."""
        own, *others = self._parts
        alone = self.residual + own.signal
        alone[0] = self._cancel_pss()
        fit = own.layer.fit(alone, alone)
        # Each parameter took some noise with it. Put that back, so that the level means the same.
        edges = 0 if self._edge_basis is None else len(self._edge_basis)
        kept = np.full(alone.shape, 1 - edges / len(CARRIERS), np.float32)
        kept[1:] -= OCCUPIED[1:] * (sum(part.parameters for part in others) / _LATER_COUNT)
        residual: Samples = np.divide(fit.residual, np.sqrt(kept.clip(_LEAST_KEPT)))
        noise = fit.noise_power * energy(residual) / (energy(fit.residual) + 1e-30)
        return alone, Fit(fit.channel, residual, fit.signal_power, noise, fit.cfo)

    @property
    def neighbour_power(self) -> float:
        return sum(part.power for part in self._parts[1:])

    @property
    def error_power(self) -> float:
        """The most that the neighbours' fits may have left behind, per element."""
        unresolved = _UNRESOLVED * self.noise_power / self._noise_kept
        return sum(
            part.parameters * (unresolved + _UNMODELLED * part.power)
            + (channel.UNDECODED * part.power if part.sent is None else 0.0)
            for part in self._parts[1:]
        )
