"""Signs of jamming that need no baseline, for a recording that may be jammed from its start."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nrwatch.detection.baseline import decibels
from nrwatch.detection.residual import expected_pss, power, shares_pss, signal_power
from nrwatch.nr.grid import SYNC
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED
from nrwatch.receiver.types import Observation

Doubles = NDArray[np.float64]

MIN_SINR_DB = 3.0
# A shape that holds less of the cell's power than this is put down to the radio or the channel.
_HARMLESS = 10**-1.7
_LEVEL_STEP_DB = 2.0
_STRETCH = 5  # SSBs
_LONGEST_PULSE = 9  # SSBs
_MAX_LEVELS = 1 << 16
_EDGE = 16  # subcarriers
_CARRIERS = np.arange(240) - 120


def _running(values: Doubles, width: int) -> Doubles:
    """(n, width) the values round each one. `width` is odd."""
    return sliding_window_view(np.pad(values, width // 2, mode="reflect"), width)


def _away_from_dc(observation: Observation, powers: Doubles, floor: float) -> NDArray[np.bool_]:
    """(240,) the subcarriers that the radio's DC spike does not leak into."""
    o = observation
    apart = np.abs(_CARRIERS + (o.ssb_offset_hz + o.cfo_hz) / o.scs_hz)
    spike = powers.mean(axis=0)[apart < 2].sum()
    away: NDArray[np.bool_] = (apart >= 2) & (spike < floor * apart**2)
    return away if away.sum() >= 120 else apart >= 60


class Screen:
    """Sums over one beam's SSBs. Powers are per element, in the input's units."""

    def __init__(self) -> None:
        self.count = self.found = self.decoded = 0
        self.period_s = 0.0
        self.neighbours: set[int] = set()
        self.signal = self._noise = self._bursts = self._lumps = 0.0
        self._colour = np.zeros(OCCUPIED.shape)
        self._pss = np.zeros((2, 2), np.complex128)  # the Gram matrix of its channel and expected
        self._levels: list[tuple[float, float, float]] = []  # time, noise and signal
        self._stride = 1
        self._gated, self._asides = 0.0, 0

    def add(self, o: Observation) -> None:
        self.count += 1
        self.found += o.found
        self.period_s = o.period_s or self.period_s
        if not (o.found and o.mib):  # the cell's own PBCH would be left in the residual
            return
        self.decoded += 1
        self.neighbours.update(o.neighbours)
        residual = o.residual.astype(np.complex128)
        powers = (power(residual) / NOISE_SHARE).astype(np.float64)
        signal = signal_power(o)
        away = _away_from_dc(o, powers, float(np.median(powers)) + 1e-3 * signal)
        # What DC spoils is replaced by the rest of its symbol, so that it gives no shape.
        powers[:, ~away] = np.median(powers[:, away], axis=1, keepdims=True) / math.log(2)
        self.signal += signal
        self._noise += powers.mean()
        self._colour += powers

        quarters = power(np.fft.ifft(residual * away, norm="ortho")).reshape(16, -1).mean(axis=1)
        self._bursts += np.maximum(quarters - 4 * np.sort(quarters)[:3].mean(), 0).mean()
        blocks = powers.reshape(4, 20, 12).mean(axis=2)
        self._lumps += np.maximum(blocks - 6 * np.median(blocks[1:]), 0).mean()
        if not shares_pss(o):
            pair = np.stack([o.channel[0, SYNC], expected_pss(o.channel)]).astype(np.complex128)
            pair *= away[SYNC]
            self._pss += pair @ pair.conj().T / 127

        # Neighbours' SSBs raise only the occupied elements; wideband noise raises both.
        noise = min(powers[OCCUPIED].mean(), powers[~OCCUPIED].mean())
        if o.aside_power is not None:
            self._gated += noise / 1.5 - o.aside_power  # with room for so short a measurement
            self._asides += 1
        if self.decoded % self._stride == 0:
            self._levels.append((o.time_s, noise + 1e-4 * signal, signal))
        if len(self._levels) == _MAX_LEVELS:
            self._levels, self._stride = self._levels[::2], 2 * self._stride

    def weakness(self) -> str | None:
        """Why this beam is too poor to be a site's best, if it is."""
        if 2 * self.found < self.count:
            return f"only {self.found} of its {self.count} SSBs were found"
        if 2 * self.decoded < self.count:
            return f"only {self.decoded} of its {self.count} SSBs decoded"
        if self.signal < 10 ** (MIN_SINR_DB / 10) * self._noise:
            return f"its SINR is only {decibels(self.signal / self._noise):.1f} dB"
        return None

    def level_change(self, traffic: float) -> str | None:
        """A step in the noise that the cell's power did not follow, as it would a gain step.

        `traffic` is the most that other cells' data may add to it.
        """
        stretches = len(self._levels) // _STRETCH
        if stretches < 2:
            return None
        levels = np.array(self._levels[: stretches * _STRETCH]).reshape(stretches, _STRETCH, 3)
        noise, signal = np.median(levels[:, :, 1], axis=1), levels[:, :, 2].mean(axis=1)
        noise = np.maximum(noise, traffic)
        loud = noise > math.sqrt(noise.min() * noise.max())
        if loud.all() or not loud.any():
            return None
        noise_db = decibels(np.median(noise[loud]) / np.median(noise[~loud]))
        signal_db = decibels(signal[loud].mean() / signal[~loud].mean())
        # A change that keeps coming and going is a neighbour's traffic, or else `_flicker`.
        changes = np.flatnonzero(loud[1:] != loud[:-1])
        if noise_db < _LEVEL_STEP_DB or signal_db > noise_db / 2 or len(changes) > 2:
            return None
        return (
            f"the noise {'falls' if loud[0] else 'rises'} by {noise_db:.1f} dB near "
            f"{levels[changes[0] + 1, 0, 0]:.1f} s, and the cell's power does not"
        )

    def shape(self, traffic: float) -> str | None:
        """The strongest feature of the residual that a clean receiver's would not have."""
        if not self.decoded:
            return None
        excesses = self._excesses(traffic)
        name = max(excesses, key=excesses.__getitem__)
        return f"its SSBs hold {name}" if excesses[name] > _HARMLESS * self.signal else None

    def _excesses(self, traffic: float) -> dict[str, float]:
        """The power in each shape, averaged over the grid and summed over the SSBs."""
        # A radio's own spurs are tones too, so those get 3 dB more room, and count only once.
        tones = self._tones()
        return {
            "a tone away from DC": tones / 2,
            "noise over part of the band": self._partial_band() - 1.5 * tones,
            "a PSS that is not the cell's": self._false_pss(),
            "bursts or gated noise": self._bursts,
            "narrowband or swept energy": (self._lumps - tones) / 2,
            "noise that comes and goes": self._flicker(traffic),
            "noise that is gated onto them": self._gated / max(self._asides, 1) * self.decoded
            - tones,
        }

    def _tones(self) -> float:
        spectrum = self._colour.mean(axis=0)
        usual = np.median(_running(spectrum, 31), axis=1)
        return float(((spectrum - usual) * (spectrum > 5 * usual)).mean())

    def _partial_band(self) -> float:
        """A sharp edge, in the two full symbols. A neighbour's channel changes more slowly."""
        spectrum = self._colour[[1, 3]].mean(axis=0)
        sides = np.median(sliding_window_view(spectrum, _EDGE), axis=1)
        left, right = sides[: -_EDGE - 4], sides[_EDGE + 4 :]
        if not (np.maximum(left, right) > 4 * np.minimum(left, right)).any():
            return 0.0
        return float(spectrum.mean() - sides.min())

    def _false_pss(self) -> float:
        """Energy on the PSS with none to match on the SSS and PBCH, as a neighbour would have."""
        own, shared, expected = abs(self._pss[0, 0]), abs(self._pss[0, 1]), abs(self._pss[1, 1])
        # The cell's PSS is 0 or 3 dB above the rest (TS 38.213, 4.1).
        mismatch = min(own - 2 * gain * shared + gain**2 * expected for gain in (1, math.sqrt(2)))
        energy = mismatch + self._colour[0, SYNC].mean()
        return float(energy - 4 * self._colour[1:, SYNC].mean()) * 127 / OCCUPIED.size

    def _flicker(self, traffic: float) -> float:
        """Pulses that cover whole SSBs. The opening keeps a gain step, and removes those."""
        if len(self._levels) < _LONGEST_PULSE:
            return 0.0
        noise = np.array(self._levels)[:, 1]
        floor = _running(_running(noise, _LONGEST_PULSE).min(axis=1), _LONGEST_PULSE).max(axis=1)
        return float(np.maximum(noise - 4 * floor - traffic, 0).mean()) * self.decoded
