"""Makes the model that comes with nrwatch: `python -m nrwatch.training.default_model`.

With `--without KIND... --out FOLDER` it also makes one for each of those kinds of jammer, trained
without it, to measure how the detector does on jammers that it has never met.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from nrwatch.detection.beam import Beam
from nrwatch.detection.evidence import BeamKey, beam_key
from nrwatch.detection.inputs import INPUTS
from nrwatch.detection.standing import MIN_RISE, RAISED_Z, Standing
from nrwatch.io.atomic import atomic_write
from nrwatch.models.tail import Tail
from nrwatch.sim import KINDS
from nrwatch.sim.draws import add_benign, random_benign, random_jammer, random_site
from nrwatch.training.dataset import Dataset, concatenate
from nrwatch.training.observe import observe

_STREAM = 1  # of random numbers; evaluation uses those from 100 up
_JAMMED_SITES, _BENIGN_SITES = 120, 30
_LEARNT_S, _DURATION_S = 1.2, 5.2
_TURN_S, _JAM_S = 0.14, 0.06  # the baseline recovers between one jammer and the next
_STEADY = (
    *("fast_fading", "neighbours", "noise_drift", "dc_spike", "spurs"),
    *("iq_imbalance", "phase_noise", "eight_bit"),
)
_INTERMITTENT = ("sweep", "pulsed")
_CLEAN = "clean"


def _site_rows(number: int) -> Dataset:
    """A second to learn the site, then either benign trouble, or ever different jammers in turn.

    The `site` column holds the kind of jammer.
    """
    rng = np.random.default_rng([_STREAM, number])
    if number >= _JAMMED_SITES:
        scene = random_benign(rng, _DURATION_S)
    else:
        scene = random_site(rng, float(rng.triangular(0, 20, 40)))
        if number % 2:
            scene = add_benign(rng, scene, _DURATION_S, rng.choice(_STEADY, 2, replace=False))
        jammers = []
        for start_s in np.arange(_LEARNT_S, _DURATION_S, _TURN_S):
            # Most are near the limit of detection, 7 dB below the noise.
            over_noise_db = rng.uniform(-10, -3) if rng.random() < 0.55 else rng.exponential(15) - 3
            sjr_db = max((scene.snr_db or 0) - over_noise_db, -40.0)
            span = (float(start_s), float(start_s + _JAM_S))
            jammers.append(random_jammer(rng, str(rng.choice(list(KINDS))), sjr_db, (span,)))
        scene = replace(scene, jammers=tuple(jammers))

    beams: dict[BeamKey, Beam] = {}
    rows, kinds = [], []
    for o in observe(scene, _DURATION_S):
        reading = beams.setdefault(beam_key(o), Beam(1.0)).read(o)
        on = [j.kind for j in scene.jammers if j.spans[0][0] <= o.time_s < j.spans[0][1]]
        # Gain steps, jumps and neighbours' traffic look like jamming in any one SSB. It is
        # their course over time that clears them, so the network is not asked to.
        c = reading.comparison
        if c and on and on[0] in _INTERMITTENT and max(c.level_z, c.unevenness) < 2.5:
            continue  # it missed this SSB
        let_off = c and c.ratio > MIN_RISE and c.level_z > RAISED_Z
        if c and (
            on or (o.found and reading.standing is Standing.USUAL and c.ratio < 2 and not let_off)
        ):
            rows.append(INPUTS["residual"].row(reading))
            kinds.append(on[0] if on else _CLEAN)
    kind = INPUTS["residual"]
    return Dataset(
        {"residual": np.array(rows, np.float32).reshape(-1, kind.planes, kind.length)},
        np.array([name != _CLEAN for name in kinds], np.uint8),
        np.full(len(rows), np.nan, np.float32),
        np.array(kinds, str),
        np.full(len(rows), number),
    )


def make_rows() -> Dataset:
    count = _JAMMED_SITES + _BENIGN_SITES
    with ProcessPoolExecutor() as pool:
        return concatenate(tqdm(pool.map(_site_rows, range(count)), "sites", count))


def train(rows: Dataset, without: str | None, out: Path) -> None:
    from nrwatch.training.autoencoder import load_preset, train_classifier  # loads torch

    held_out = rows.source % 6 == 0  # whole sites
    training = rows.select(~held_out & (rows.site != without))
    model, _ = train_classifier(training, "residual", load_preset("field"), seed=0, device="cpu")
    clean = rows.select(held_out & (rows.labels == 0)).input("residual")
    with atomic_write(out) as file:
        file.write(replace(model, tail=Tail.fit(model.score(clean))).to_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", nargs="+", choices=KINDS, default=[], metavar="KIND")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "models")
    args = parser.parse_args()
    rows = make_rows()
    args.out.mkdir(parents=True, exist_ok=True)
    for kind in [None, *args.without]:
        train(rows, kind, args.out / f"{f'without-{kind}' if kind else 'default'}.safetensors")


if __name__ == "__main__":
    main()
