"""Simulated sites in place of the paper's twelve, and their datasets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import yaml

from nrwatch.detection.baseline import beam_key, learn
from nrwatch.errors import InputError
from nrwatch.receiver import Sighting
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import SparseWindow
from nrwatch.sim import RE_POWER, Cell, Channel, Scene, Simulation
from nrwatch.sim.common import add_overlap
from nrwatch.training.dataset import DEFAULT_INPUTS, Dataset, concatenate
from nrwatch.training.injection import Injector
from nrwatch.training.observe import hinted
from nrwatch.training.rows import BASELINE_SSBS, RowMaker, can_teach, source_id

VERSION = 1
DEFAULT_SITES = Path(__file__).with_name("sites.yaml")
RATE_HZ = 15.36e6
FREQUENCY_HZ = 632.45e6  # a synchronization raster point in n71
SJR_RANGE_DB = (-10.0, 10.0)
MAX_ROWS_PER_CLASS = 100_000
_PERIOD = round(20e-3 * RATE_HZ)
_SEARCH_READ = round(1e-3 * RATE_HZ)  # only a search reads more than this at once
_BEFORE_SSB, _ROUND_SSB = 2048, 8192  # samples


@dataclass(frozen=True)
class Site:
    """One row of Table I, and the radio conditions that stand in for it."""

    number: int
    name: str
    conditions: str
    jammed: int
    clean: int
    pci: int
    profile: str
    delay_spread_ns: float
    doppler_hz: float
    snr_db: float
    cfo_hz: float

    def __post_init__(self) -> None:
        if type(self.number) is not int or type(self.name) is not str:
            raise InputError("a site needs a whole number and a name")
        _check_count(self.jammed)
        _check_count(self.clean)
        hinted(self.scene(0))  # checks the rest

    def scene(self, seed: int) -> Scene:
        """The site's clean air. No two sites share their fading or noise."""
        channel = Channel(self.profile, self.delay_spread_ns * 1e-9, self.doppler_hz)
        cell = Cell(pci=self.pci, cfo_hz=self.cfo_hz, channel=channel)
        own_seed = source_id(self.number, self.name, int(seed))
        return Scene(RATE_HZ, FREQUENCY_HZ, (cell,), self.snr_db, seed=own_seed)


def _check_count(count: int) -> None:
    if type(count) is not int or not 1 <= count <= MAX_ROWS_PER_CLASS:
        raise InputError(f"a class must have 1 to {MAX_ROWS_PER_CLASS} rows, not {count!r}")


def load_sites(path: Path | str | None = None) -> list[Site]:
    """The sites in a YAML file; by default, the twelve."""
    path = Path(path or DEFAULT_SITES)
    try:
        document = yaml.safe_load(path.read_bytes())
        if document["version"] > VERSION:
            raise InputError("it is for a newer nrwatch")
        sites = [Site(**fields) for fields in document["sites"]]
    except OSError as error:
        raise InputError(f"cannot read the sites {path}: {error.strerror}") from error
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is no list of sites: {' '.join(str(error).split())}") from error
    if not 0 < len(sites) == len({s.number for s in sites}) == len({s.name for s in sites}):
        raise InputError(f"{path} needs one site or more, each with its own number and name")
    return sites


class _SsbsOnly(SparseWindow):
    """Shows the search silence between the SSBs. Rendering that would be most of the work."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation.render, simulation.scene.rate_hz)
        self._simulation = simulation

    def take(self, start: int, count: int) -> Samples:
        if count <= _SEARCH_READ:
            return super().take(start, count)
        out = np.zeros(count, np.complex64)
        for ssb in self._simulation.ssbs(start - _ROUND_SSB, start + count + _BEFORE_SSB):
            first = round(ssb.sample) - _BEFORE_SSB
            add_overlap(out, start, super().take(first, _ROUND_SSB), first)
        return out


class _Visit:
    """A stay at a site. Its first clean SSBs make the baseline, and are in no dataset."""

    def __init__(self, site: Site, scene: Scene, rows: int, inputs: Sequence[str]) -> None:
        self._site, self._scene = site, scene
        search = replace(hinted(scene), pci=site.pci)
        self.injector = Injector(_SsbsOnly(Simulation(scene)), search)
        self._sightings = self.injector.sightings((rows + 20 * BASELINE_SSBS) * _PERIOD)
        seen = (self.injector.received(sighting) for sighting, _ in self.ssbs())
        lesson = list(islice(filter(can_teach, seen), BASELINE_SSBS))
        self.re_power = float(np.mean([observation.signal_power for observation in lesson]))
        self.key = beam_key(lesson[-1])
        self.rows = RowMaker(site.name, inputs, {self.key: learn(lesson)})

    def ssbs(self) -> Iterator[tuple[Sighting, int]]:
        """The SSBs still to come, with their sources."""
        for sighting in self._sightings:
            yield sighting, source_id(self._scene.seed, round(sighting.sample / _PERIOD))
        raise InputError(f"the receiver cannot follow the cell at {self._site.name}")

    def add_clean(self, sighting: Sighting, source: int) -> None:
        self.rows.add_clean(self.injector.received(sighting), source, self.key)

    def add_jammed(
        self, sighting: Sighting, source: int, re_power: float, rng: np.random.Generator
    ) -> None:
        sjr_db = rng.uniform(*SJR_RANGE_DB)
        jammed = self.injector.jammed(sighting, sjr_db, re_power, (int(rng.integers(2**63)),))
        self.rows.add_jammed(jammed, source, sjr_db, self.key)


def _record(site: Site, scene: Scene, jammed: int, clean: int, inputs: Sequence[str]) -> Dataset:
    """One row from each SSB. The classes are shuffled, so that time says nothing of the label."""
    rng = np.random.default_rng(scene.seed)
    visit = _Visit(site, scene, jammed + clean, inputs)
    for is_jammed, ssb in zip(rng.permutation(jammed + clean) < jammed, visit.ssbs(), strict=False):
        if is_jammed:
            visit.add_jammed(*ssb, RE_POWER, rng)
        else:
            visit.add_clean(*ssb)
    return visit.rows.dataset()


def site_seed(seed: int, site: Site) -> int:
    """The site's own seed, in an experiment with this one."""
    return int(np.random.SeedSequence([seed, site.number]).generate_state(1)[0]) >> 1


def site_dataset(site: Site, seed: int, inputs: Sequence[str] = DEFAULT_INPUTS) -> Dataset:
    """The site's rows, with Table I's class counts."""
    return _record(site, site.scene(seed), site.jammed, site.clean, inputs)


def site_test_set(
    site: Site, seed: int, per_class: int, inputs: Sequence[str] = DEFAULT_INPUTS
) -> Dataset:
    """Balanced rows from another visit: its own fading, noise, baseline and sources."""
    _check_count(per_class)
    scene = site.scene(seed)
    return _record(site, replace(scene, seed=source_id(scene.seed)), per_class, per_class, inputs)


def reinjected(
    site: Site, seed: int, train: Dataset, per_class: int, inputs: Sequence[str] = DEFAULT_INPUTS
) -> Dataset:
    """Balanced rows from the clean SSBs of `train`, which is part of `site_dataset(site, seed)`.

    The clean rows are repeats. Each jammed row is one of those SSBs under new noise, at a new
    SJR from the power that the receiver measured.
    """
    _check_count(per_class)
    clean = train.select((train.labels == 0) & (train.source >= 0))
    if not len(clean):
        raise InputError("there are no clean SSBs to add noise to")
    repeats = clean.select(np.arange(per_class) % len(clean))
    sources, counts = np.unique(repeats.source, return_counts=True)
    wanted = dict(zip(sources.tolist(), counts.tolist(), strict=True))

    scene, total = site.scene(seed), site.jammed + site.clean
    rng = np.random.default_rng(source_id(scene.seed, "reinjected"))
    visit = _Visit(site, scene, total, inputs)
    for sighting, source in islice(visit.ssbs(), total):
        if source in wanted:
            for _ in range(wanted.pop(source)):
                visit.add_jammed(sighting, source, visit.re_power, rng)
            visit.add_clean(sighting, source)  # so the baseline ages as it did for the clean rows
    if wanted:
        raise InputError(f"some of the rows are not from {site.name} with seed {seed}")
    made = visit.rows.dataset()
    return concatenate([repeats, made.select(made.labels == 1)])
