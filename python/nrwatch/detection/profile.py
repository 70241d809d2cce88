"""Site profiles: each beam's baseline in a safetensors file. Nothing is ever unpickled."""

import dataclasses
import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nrwatch.detection.baseline import Baseline, BeamKey
from nrwatch.detection.history import History
from nrwatch.detection.measurements import TRACKED
from nrwatch.detection.migration import from_version_1
from nrwatch.detection.residual import SHAPES
from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S, SPACINGS_HZ
from nrwatch.receiver.channel import OCCUPIED
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.receiver.types import Observation
from nrwatch.stored import read_stored

VERSION = 2
MAX_BYTES = 16 << 20
MAX_BEAMS = 256
_KEY = "nrwatch.profile"
_LONGEST_PERIOD_S = 0.16

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class StoredBeam:
    baseline: Baseline
    history: History
    period_s: float


@dataclass(frozen=True)
class Profile:
    """Clean air at one site, as one radio hears it at one tuning and gain."""

    rate_hz: float
    frequency_hz: float | None
    beams: dict[BeamKey, StoredBeam]

    @property
    def expected(self) -> tuple[Expected, ...]:
        """The beams to look for, strongest first."""
        keys = sorted(self.beams, key=lambda key: -self.beams[key].baseline.signal_power)
        return tuple(Expected(*key, self.beams[key].period_s) for key in keys)

    def at(self, o: Observation) -> dict[tuple[int, int], StoredBeam]:
        """The beams on this SSB's carrier, by PCI and SSB index."""
        moved_hz = o.centre_hz - self.frequency_hz if o.centre_hz and self.frequency_hz else 0
        return {
            key[2:]: beam
            for key, beam in self.beams.items()
            if abs(key[0] - moved_hz - o.ssb_offset_hz) < 1e3 and key[1] == o.scs_hz
        }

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
        for number, beam in enumerate(self.beams.values()):
            tensors |= _flatten(beam.baseline, f"{number}.baseline")
            tensors |= _flatten(beam.history, f"{number}.history")
        description = {
            "version": VERSION,
            "rate_hz": self.rate_hz,
            "frequency_hz": self.frequency_hz,
            "beams": [[*key, beam.period_s] for key, beam in self.beams.items()],
        }
        return safetensors.numpy.save(tensors, {_KEY: json.dumps(description, default=float)})


def _stored_fields(kind: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(kind) if not field.name.startswith("_")]


def _flatten(value: Baseline | History, prefix: str) -> Tensors:
    """A tensor for each field. A complex number is a pair."""
    arrays = {f.name: np.array(getattr(value, f.name), order="C") for f in _stored_fields(value)}
    return {
        f"{prefix}.{name}": np.array([a.real, a.imag]) if np.iscomplexobj(a) else a
        for name, a in arrays.items()
    }


def _rebuild(kind: Any, prefix: str, tensors: Tensors) -> Any:
    """Undoes `_flatten`."""
    values: dict[str, Any] = {}
    for field in _stored_fields(kind):
        array = tensors[f"{prefix}.{field.name}"]
        if not np.isfinite(array).all():
            raise ValueError(f"{prefix}.{field.name} is not finite")
        scalar = field.type in (int, float, complex)
        values[field.name] = (
            cast(type, field.type)(*array.ravel().tolist()) if scalar else array.astype(float)
        )
    return kind(**values)


def _check(beam: Expected, baseline: Baseline, history: History) -> None:
    if not (
        math.isfinite(beam.ssb_offset_hz)
        and beam.scs_hz in SPACINGS_HZ
        and beam.pci in range(1008)
        and beam.ssb_index in range(8)
        and 0.99 * HALF_FRAME_S <= beam.period_s <= 1.01 * _LONGEST_PERIOD_S
        and baseline.colour.shape == OCCUPIED.shape
        and baseline.shape_mean.shape == baseline.shape_var.shape == (len(SHAPES),)
        and (history.means.shape, history.spreads.shape) == ((4, len(TRACKED)), (2, len(TRACKED)))
        and min(baseline.signal_power, baseline.count, baseline.distortion) > 0
        and min(baseline.colour.min(), baseline.shape_var.min(), baseline.level_var) >= 0
        and min(history.spreads.min(), history.count, history.sinr_spread) >= 0
        # Far past what any site shows: a baseline this wide would call everything clear.
        and 1e-70 < baseline.noise_power < 1e70
        and max(abs(history.means).max(), abs(history.sinr_mean)) < 200
        and max(history.spreads.max(), history.sinr_spread, baseline.distortion) < 30
        and max(baseline.level_var, baseline.shape_var.max(), abs(baseline.shape_mean).max()) < 1e3
        and max(baseline.signal_power / baseline.noise_power, baseline.colour.max()) < 1e12
        and abs(baseline.pss_gain) < 10
    ):
        raise ValueError(f"a value of PCI {beam.pci} is out of range")


def _parse(description: dict[str, Any], tensors: Tensors) -> Profile:
    radio = SearchConfig(description["rate_hz"], description["frequency_hz"])
    profile = Profile(radio.rate_hz, radio.frequency_hz, {})
    if not 0 < len(description["beams"]) <= MAX_BEAMS:
        raise ValueError(f"it must hold 1 to {MAX_BEAMS} beams")
    for number, (offset_hz, scs_hz, pci, index, period_s) in enumerate(description["beams"]):
        key = (float(offset_hz), int(scs_hz), int(pci), int(index))
        if description["version"] == 1:
            tensors |= from_version_1(tensors, str(number))
        baseline = _rebuild(Baseline, f"{number}.baseline", tensors)
        history = _rebuild(History, f"{number}.history", tensors)
        _check(Expected(*key, float(period_s)), baseline, history)
        baseline.colour = baseline.colour.astype(np.float32)
        profile.beams[key] = StoredBeam(baseline, history, float(period_s))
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
