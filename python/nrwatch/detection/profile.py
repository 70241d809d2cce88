"""Site profiles: each beam's baseline in a safetensors file. Nothing is ever unpickled."""

import dataclasses
import json
import math
import typing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nrwatch.detection.baseline import Baseline, BeamKey
from nrwatch.detection.migration import from_version_1
from nrwatch.detection.residual import SHAPES
from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S, SPACINGS_HZ
from nrwatch.receiver.channel import OCCUPIED
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.stored import read_stored

VERSION = 2
MAX_BYTES = 16 << 20
MAX_BEAMS = 256
_KEY = "nrwatch.profile"
_LONGEST_PERIOD_S = 0.16

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Profile:
    """Clean air at one site, as one radio hears it at one tuning and gain."""

    rate_hz: float
    frequency_hz: float | None
    baselines: dict[BeamKey, Baseline]
    periods_s: dict[BeamKey, float]

    @property
    def expected(self) -> tuple[Expected, ...]:
        """The beams to look for, strongest first."""
        keys = sorted(self.baselines, key=lambda key: -self.baselines[key].signal_power)
        return tuple(Expected(*key, self.periods_s[key]) for key in keys)

    def guide(self, search: SearchConfig) -> SearchConfig:
        """`search`, told which beams to expect. Refuses one that the baselines don't hold for."""
        if not math.isclose(search.rate_hz, self.rate_hz):
            raise InputError(
                f"the profile was made at {self.rate_hz / 1e6:.9g} Msps, not "
                f"{search.rate_hz / 1e6:.9g}: use that rate, or calibrate again"
            )
        # The DC spike, the spurs and the filter's edges all move with the tuning.
        made_hz, tuned_hz = self.frequency_hz, search.frequency_hz
        if made_hz and tuned_hz and abs(tuned_hz - made_hz) >= 1:
            raise InputError(
                f"the profile was made at a centre frequency of {made_hz / 1e6:.10g} MHz, not "
                f"{tuned_hz / 1e6:.10g}: tune there, or calibrate again"
            )
        expected = tuple(
            beam
            for beam in self.expected
            if search.pci in (None, beam.pci)
            and search.scs_hz in (None, beam.scs_hz)
            and search.ssb_offset_hz in (None, beam.ssb_offset_hz)
        )
        if not expected:
            beam = self.expected[0]
            raise InputError(
                f"the search leaves out every cell of the profile, such as PCI {beam.pci} at "
                f"{beam.scs_hz // 1000} kHz and an SSB offset of {beam.ssb_offset_hz:.10g} Hz"
            )
        # With the profile's frequency, known or not, each beam keeps the offset that it is under.
        return replace(search, frequency_hz=made_hz, expected=expected)

    def to_bytes(self) -> bytes:
        tensors: Tensors = {}
        for number, baseline in enumerate(self.baselines.values()):
            tensors |= _flatten(baseline, str(number))
        description = {
            "version": VERSION,
            "rate_hz": self.rate_hz,
            "frequency_hz": self.frequency_hz,
            "beams": [[*key, self.periods_s[key]] for key in self.baselines],
        }
        return safetensors.numpy.save(tensors, {_KEY: json.dumps(description, default=float)})


def _stored_fields(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]


def _flatten(value: Any, name: str) -> Tensors:
    """A tensor for each number or array in a dataclass, named by its path."""
    if value is None:
        return {}
    if dataclasses.is_dataclass(value):
        parts = [_flatten(getattr(value, f), f"{name}.{f}") for f in _stored_fields(value)]
        return {path: tensor for part in parts for path, tensor in part.items()}
    array = np.array(value, order="C")
    if np.iscomplexobj(array):
        return {f"{name}.re": array.real.copy(), f"{name}.im": array.imag.copy()}
    return {name: array}


def _rebuild(kind: Any, name: str, tensors: Tensors) -> Any:
    """Undoes `_flatten`, going by the type annotations."""
    options = typing.get_args(kind)
    if type(None) in options:
        stored = any(path == name or path.startswith(f"{name}.") for path in tensors)
        return _rebuild(options[0], name, tensors) if stored else None
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return kind(**{f: _rebuild(hints[f], f"{name}.{f}", tensors) for f in _stored_fields(kind)})
    if f"{name}.re" in tensors:
        array = tensors[f"{name}.re"] + 1j * tensors[f"{name}.im"]
    else:
        array = tensors[name].copy()
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return kind(array.item()) if kind in (bool, int, float, complex) else array


def _check(beam: Expected, baseline: Baseline) -> None:
    level, fading = baseline.level, baseline.fading
    if not (
        math.isfinite(beam.ssb_offset_hz)
        and beam.scs_hz in SPACINGS_HZ
        and beam.pci in range(1008)
        and beam.ssb_index in range(8)
        and 0.99 * HALF_FRAME_S <= beam.period_s <= 1.01 * _LONGEST_PERIOD_S
        and baseline.colour.shape == OCCUPIED.shape
        and baseline.shape_mean.shape == baseline.shape_var.shape == (len(SHAPES),)
        and min(baseline.unit, baseline.snr, baseline.mean_signal, baseline.count) > 0
        and baseline.spurs.shape == OCCUPIED.shape[1:]
        and fading.moments.shape == (4, 4)
        and min(baseline.colour.min(), baseline.shape_var.min(), level.spread) >= 0
        and min(baseline.spurs.min(), baseline.prefix_var, baseline.traffic_peak) >= 0
        and 0 <= baseline.ssb_only <= 1
        and np.linalg.eigvalsh(fading.moments)[0] > -1e-6
        and np.allclose(fading.moments, fading.moments.T)
        and min(level.count, fading.count, baseline.signal_count, level.floor_var) >= 0
        # Far past what any site shows: a baseline this wide would call everything clear.
        and 1e-70 < baseline.unit < 1e70
        and level.floor > 0 <= level.slope
        and max(abs(baseline.prefix_mean), fading.moments.max()) < 100
        and max(level.spread, baseline.shape_var.max(), abs(baseline.shape_mean).max()) < 1e3
        and max(abs(level.floor), abs(level.slope), level.floor_var, baseline.colour.max()) < 1e12
        and max(baseline.snr, baseline.mean_signal, abs(baseline.pss_gain)) < 1e12
    ):
        raise ValueError(f"a value of PCI {beam.pci} is out of range")


def _parse(description: dict[str, Any], tensors: Tensors) -> Profile:
    radio = SearchConfig(description["rate_hz"], description["frequency_hz"])
    profile = Profile(radio.rate_hz, radio.frequency_hz, {}, {})
    if not 0 < len(description["beams"]) <= MAX_BEAMS:
        raise ValueError(f"it must hold 1 to {MAX_BEAMS} beams")
    for number, (offset_hz, scs_hz, pci, index, period_s) in enumerate(description["beams"]):
        key = (float(offset_hz), int(scs_hz), int(pci), int(index))
        if description["version"] == 1:
            tensors |= from_version_1(tensors, str(number))
        profile.baselines[key] = _rebuild(Baseline, str(number), tensors)
        profile.periods_s[key] = float(period_s)
        _check(Expected(*key, profile.periods_s[key]), profile.baselines[key])
    return profile


def load_profile(path: Path | str) -> Profile:
    """Read a profile. Each call gives baselines of its own, which a detector may then change."""
    description, tensors = read_stored(path, "site profile", _KEY, VERSION, "np", MAX_BYTES)
    try:
        return _parse(description, tensors)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from error
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
