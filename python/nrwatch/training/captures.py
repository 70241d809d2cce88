"""Recordings in, datasets out. `capture_dataset` is pure, so files can be done in any order."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from nrwatch.detection.baseline import MIN_SSBS, Baseline, BeamKey, beam_key, learn
from nrwatch.errors import InputError
from nrwatch.io.captures import Capture, CaptureReader
from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver import Observation, SearchConfig, Sighting
from nrwatch.sim.common import MAX_DB, require_within
from nrwatch.training.dataset import DEFAULT_INPUTS, Dataset
from nrwatch.training.injection import Injector
from nrwatch.training.labels import Labeller, Span, annotated_spans
from nrwatch.training.rows import BASELINE_SSBS, RowMaker, can_teach, check_settings, source_id

MAX_COPIES = 10_000
_PROBES, _PROBE_SAMPLES = 16, 1 << 14

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """A recording, how to search it, and where its labels come from."""

    capture: Capture
    search: SearchConfig
    labels: Literal["annotated", "clean", "jammed"] = "annotated"

    def __post_init__(self) -> None:
        path, has_jammer = self.capture.path, bool(annotated_spans(self.capture))
        if self.labels == "annotated" and not has_jammer:
            raise InputError(f"{path} has no jammer annotation; give it with --clean or --jammed")
        if self.labels == "clean" and has_jammer:
            raise InputError(f"{path} is declared clean, but its annotations say it is jammed")


@dataclass(frozen=True)
class Recipe:
    """What to make of each recording."""

    site: str = "site"
    inputs: tuple[str, ...] = DEFAULT_INPUTS
    sjr_range_db: tuple[float, float] | None = None  # None adds no jammer
    copies: int = 1  # jammed rows for each clean SSB
    baseline_ssbs: int = BASELINE_SSBS
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self.inputs, self.baseline_ssbs)
        require_within("the number of copies", self.copies, 1, MAX_COPIES)
        require_within("the seed", self.seed, 0, 2**64)
        if self.sjr_range_db:
            low_db, high_db = self.sjr_range_db
            require_within("the lowest SJR in dB", low_db, -MAX_DB, MAX_DB)
            require_within("the highest SJR in dB", high_db, low_db, MAX_DB)


@dataclass(frozen=True)
class Lesson:
    """A beam's baseline, and the SSBs that made it. It flatters those, so they are not rows."""

    baseline: Baseline
    sources: frozenset[int]


class _Reader(CaptureReader):
    """A recording as a stream of labelled SSBs."""

    def __init__(self, labelled: Labelled) -> None:
        super().__init__(capture := labelled.capture)
        self.injector = Injector(self, labelled.search)
        self.labeller = Labeller(
            [Span()] if labelled.labels == "jammed" else annotated_spans(capture)
        )
        # Named by its samples, so a copy of a file under another name has the same sources.
        digest = hashlib.sha256()
        for probe in range(_PROBES):
            digest.update(
                capture.read(probe * capture.sample_count // _PROBES, _PROBE_SAMPLES).data
            )
        self._name = digest.digest()

    def ssbs(self) -> Iterator[tuple[Sighting, Observation, int]]:
        for sighting in self.injector.sightings(self._capture.sample_count):
            o = self.injector.received(sighting)
            # Beams of one burst share their fading, so they are one source.
            yield sighting, o, source_id(self._name, o.pci, int(o.time_s / HALF_FRAME_S))


Teachers = dict[BeamKey, dict[int, Observation]]  # clean SSBs, by beam and then by source


def find_teachers(labelled: Labelled, recipe: Recipe) -> Teachers:
    """A recording's earliest clean SSBs, twice as many as a baseline takes."""
    if "residual" not in recipe.inputs or labelled.labels == "jammed":
        return {}
    enough = 2 * recipe.baseline_ssbs
    seen: Teachers = defaultdict(dict)
    reader = _Reader(labelled)
    for _, o, source in reader.ssbs():
        if can_teach(o) and reader.labeller.label(o)[0] is False:
            if len(clean := seen[beam_key(o)]) < enough:
                clean[source] = o
            elif all(len(other) == enough for other in seen.values()):
                break
    return seen


def learn_baselines(recordings: Iterable[Teachers], recipe: Recipe) -> dict[BeamKey, Lesson]:
    """Each beam's baseline, from the earliest clean SSBs: at most half, so that rows are left."""
    seen: Teachers = defaultdict(dict)
    for teachers in recordings:
        for key, clean in teachers.items():
            seen[key].update(islice(clean.items(), 2 * recipe.baseline_ssbs - len(seen[key])))
    lessons = {}
    for key, clean in seen.items():
        sources = list(clean)[: len(clean) // 2]
        if len(sources) >= MIN_SSBS:
            lessons[key] = Lesson(learn([clean[source] for source in sources]), frozenset(sources))
    return lessons


def capture_dataset(
    labelled: Labelled, recipe: Recipe, site_lessons: Mapping[BeamKey, Lesson] | None = None
) -> Dataset:
    """One recording's rows. Beams with too little clean air in it use `site_lessons`."""
    lessons = {**(site_lessons or {}), **learn_baselines([find_teachers(labelled, recipe)], recipe)}
    baselines = {key: lesson.baseline for key, lesson in lessons.items()}
    rows = RowMaker(recipe.site, recipe.inputs, baselines, recipe.baseline_ssbs)
    reader = _Reader(labelled)
    left_out: Counter[str] = Counter()
    powers: dict[BeamKey, tuple[int, float]] = {}  # a count and a mean
    count = 0
    for sighting, o, source in reader.ssbs():
        count += 1
        key, (jammed, sjr_db) = beam_key(o), reader.labeller.label(o)
        if jammed is False and can_teach(o):
            n, mean = powers.get(key, (0, 0.0))
            powers[key] = n + 1, mean + (o.signal_power - mean) / (n + 1)
        if o.blank:
            left_out["with dead or damaged samples"] += 1
            continue
        if jammed is None:
            left_out["barely touched by a jammer"] += 1
            continue
        if not jammed and key in lessons and source in lessons[key].sources:
            continue
        if jammed:
            made = rows.add_jammed(o, source, sjr_db)
        else:
            # The jammed copies go first, to meet the baseline just as the clean row does.
            if recipe.sjr_range_db and key in powers:
                seed = (recipe.seed, source, o.sample)
                draws = np.random.default_rng(seed).uniform(*recipe.sjr_range_db, recipe.copies)
                for number, sjr_db in enumerate(draws.tolist(), start=1):
                    copy = reader.injector.jammed(sighting, sjr_db, powers[key][1], (*seed, number))
                    rows.add_jammed(copy, source, sjr_db, key)
            made = rows.add_clean(o, source)
        if not made:
            left_out["with no baseline for their beam"] += 1
    if not count:
        _log.warning("%s: no SSB found in %s", labelled.capture.path, labelled.search.describe())
    for reason, number in left_out.items():
        _log.warning("%s: left out %d of %d SSBs, %s", labelled.capture.path, number, count, reason)
    return rows.dataset()
