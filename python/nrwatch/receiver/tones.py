"""Finds steady tones in a residual, so that their leakage can be taken out of the rest of it.

A spur or a DC spike between two subcarriers leaks into all 240, and into the channel's fit. Left
there, it would hide any jammer weaker than that leakage.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.receiver.snippet import EARLY, FFT_SIZE
from nrwatch.receiver.types import Samples

_MOST = 10
_OVER_MEDIAN = 8.0  # noise reaches about 3.5
_STEPS = np.linspace(-0.6, 0.6, 31)  # subcarriers
_NEAR = np.arange(-4, 5)
_ALL = np.arange(NOISE_SHARE.shape[1])


def _pattern(apart: np.ndarray) -> Samples:
    """What a unit tone gives on a subcarrier that lies `apart` below it."""
    turn = np.exp(2j * np.pi * apart * ((FFT_SIZE - 1) / 2 - EARLY) / FFT_SIZE)
    pattern: Samples = (turn * np.sinc(apart) / np.sinc(apart / FFT_SIZE)).astype(np.complex64)
    return pattern


_LOCAL = _pattern(_STEPS[:, None] - _NEAR).conj()


@dataclass(frozen=True, slots=True)
class Tones:
    spread: Samples  # (4, 240) as they are in the grid
    gathered: Samples  # (4, 240) the same power, on the two subcarriers nearest to each
    count: int


def _strongest(residual: Samples) -> float | None:
    """The subcarrier, with its fraction, of the strongest peak if that is a tone."""
    columns = (residual.real**2 + residual.imag**2).sum(axis=0)
    at = int(columns.argmax())
    if columns[at] <= _OVER_MEDIAN * np.partition(columns, 120)[120]:
        return None
    near = np.pad(residual, ((0, 0), (4, 4)))[:, at : at + len(_NEAR)]
    matches = (np.abs(near @ _LOCAL.T) ** 2).sum(axis=0)
    best = int(matches.argmax())
    return at + float(_STEPS[best]) if matches[best] > 0.45 * (np.abs(near) ** 2).sum() else None


def find(residual: Samples, unfitted: Callable[[Samples], Samples]) -> Tones | None:
    """`unfitted` gives what the channel's fit would leave of a grid, as it left `residual`."""
    places: list[float] = []
    shapes: list[Samples] = []
    seen: list[Samples] = []
    left = residual
    while len(places) < _MOST and (place := _strongest(left)) is not None:
        places.append(place)
        # The second shape takes up the error in the tone's frequency.
        slope = (_pattern(place + 0.01 - _ALL) - _pattern(place - 0.01 - _ALL)) * 25
        shapes += [_pattern(place - _ALL), slope]
        seen += [unfitted(np.tile(shape, (len(residual), 1))) for shape in shapes[-2:]]
        design = np.stack(seen, axis=2).astype(np.complex128)
        adjoint = design.conj().transpose(0, 2, 1)
        gram = adjoint @ design + 1e-6 * np.eye(len(shapes))
        gains = np.linalg.solve(gram, adjoint @ residual[:, :, None])
        left = (residual - (design @ gains)[:, :, 0]).astype(np.complex64)
    if not places:
        return None
    shares = np.clip(1 - np.abs(np.clip(places, 0, _ALL[-1])[:, None] - _ALL), 0, 1)
    gathered = gains[:, ::2, 0] @ np.sqrt(shares) * np.sqrt(NOISE_SHARE)
    spread = gains[:, :, 0] @ np.array(shapes)
    return Tones(spread.astype(np.complex64), gathered.astype(np.complex64), len(places))
