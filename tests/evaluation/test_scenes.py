"""The evaluation's scenes, the real signals in them, and how events are scored against them."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nrwatch.detection import Alarm, Incident, Outage, Verdict
from nrwatch.evaluation import air, benign, incidents, weak
from nrwatch.evaluation.settings import LEAD_IN_S, Settings
from nrwatch.evaluation.trial import Trial
from nrwatch.io.captures import open_capture
from nrwatch.sim import BENIGN, KINDS, Cell, Frontend, Jammer, Scene, Simulation
from nrwatch.sim.floor import floor_db
from sim.demodulator import grids_at

CELL = Cell(traffic=1)
CLEAN = Scene(7.68e6, cells=(CELL,), snr_db=None)


@pytest.mark.parametrize(
    "changes",
    [
        {"snr_db": 17},
        {"cells": (CELL, Cell(2, power_db=-6, delay_s=5e-3, traffic=0.6, data_beams_db=(9, 3)))},
        {"cells": (CELL, Cell(2, power_db=-9, delay_s=2.3e-3, lte=True, traffic=1))},
        {"cells": (replace(CELL, evm=0.05),)},
        {"frontend": Frontend(iq_gain_db=0.4, iq_phase_deg=3)},
        {"frontend": Frontend(phase_noise_deg=2)},
        {"frontend": Frontend(spurs=((45e3, 10),))},
        {"frontend": Frontend(bits=8)},
    ],
)
def test_the_floor_is_what_a_demodulator_finds_beside_the_cell(changes):
    scene, count = replace(CLEAN, **changes), 3_072_000
    extra = Simulation(scene).render(0, count) - Simulation(CLEAN).render(0, count)
    if scene.frontend.iq_gain_db:  # the imbalance also scales the cell, which is no interference
        wanted = Simulation(CLEAN).render(0, count)
        extra -= wanted * np.vdot(wanted, extra) / np.vdot(wanted, wanted)
    ssbs = Simulation(CLEAN).ssbs(0, count)
    measured_db = 10 * np.log10(np.mean(abs(grids_at(extra, ssbs, 7.68e6)) ** 2))
    assert floor_db(scene, 0, 1) == pytest.approx(measured_db, abs=1.5)


def test_each_type_of_site_has_what_its_name_says():
    settings = Settings()
    trials = [incidents.scene(settings, number) for number in incidents.cases(settings)]
    jammers = Counter(trial.site for trial in trials for _ in trial.scene.jammers)
    assert jammers["gain_changes"] == jammers["busy_neighbours"] == jammers["six_cells"] == 108
    over_db = [row["over_floor_db"] for t in trials for row in incidents.score(t, [])["jammers"]]
    assert min(over_db) == pytest.approx(3) and np.mean(np.array(over_db) < 3.01) > 0.15
    for scene, _, _, site in trials:
        assert (len(scene.cells) == 6) == (site == "six_cells")
        assert bool(scene.frontend.gain_ramps) == (site == "gain_changes")
        assert (scene.jammers[0].spans[0][0] == 0) == (site == "from_start")
    assert set(incidents.cases(Settings(size=0.3))) < set(incidents.cases(settings))


def test_an_approaching_jammer_may_be_found_once_it_is_over_the_floor():
    jammer = Jammer(sjr_db=7, spans=((2, 5),), approach_db=20, approach_s=2)  # 3 dB over at 3 s
    trial = Trial(Scene(snr_db=20, jammers=(jammer,)), 6)
    found = [Incident(start_s, 5, "barrage", 7, (), 0, 1, True) for start_s in (1.8, 2, 3.05, 3.2)]
    rows = [incidents.score(trial, [incident])["jammers"][0] for incident in found]
    assert [row["checks"]["in_time"] for row in rows] == [False, True, True, False]


def test_a_weak_jammer_needs_its_alarm_within_half_a_second():
    settings = Settings()
    trial = weak.scene(settings, 0)
    assert {(j.kind, j.sjr_db) for j in trial.scene.jammers} == {(kind, 24) for kind in KINDS}
    first, second = (jammer.spans[0][0] for jammer in trial.scene.jammers[:2])
    alarms = [Alarm(t - 0.2, t, "tone", 24, ()) for t in (first - 0.1, first + 0.45, second + 0.55)]
    summary = weak.summarize(settings, [{"scene": 0, **weak.score(trial, alarms)}])
    assert "| all | 1/9 |" in weak.describe(summary) and summary["stray_alarms"] == 1


def test_benign_scenes_last_two_hours_and_mix_every_condition(monkeypatch, tmp_path):
    for name in ("NRWATCH_CAPTURES", "NRWATCH_BASE_STATION", "NRWATCH_UNDERLAYS"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    trials = [benign.scene(Settings(), number) for number in benign.cases(Settings())]
    assert 7200 <= sum(trial.duration_s for trial in trials) < 7230
    assert {name for trial in trials for name in trial.conditions} == set(BENIGN)
    assert max(len(trial.scene.cells) for trial in trials) == 8
    assert np.mean([len(trial.scene.cells[0].beams) > 1 for trial in trials]) > 0.25


def test_benign_scoring_counts_each_ssb_sent_and_finds_phantoms():
    scene = Scene(3.84e6, cells=(Cell(1), Cell(2, power_db=-9)))
    trial = Trial(scene, LEAD_IN_S + 0.2, ("neighbours",))
    ssbs = [s for s in Simulation(scene).ssbs(0, round(trial.duration_s * 3.84e6)) if s.pci == 1]

    def verdict(pci, ssb, state):
        return Verdict(SimpleNamespace(pci=pci, sample=round(ssb.sample)), 0.0, state)

    events = [verdict(1, ssb, "clear") for ssb in ssbs[:-2]]
    events += [verdict(1, ssbs[-2], "unsure"), verdict(2, ssbs[-1], "clear")]
    events += [verdict(3, ssbs[-1], "clear"), Outage(0.5, 1, "cell", 2)]
    summary = benign.summarize(Settings(), [{"scene": 0, **benign.score(trial, events)}])
    assert summary["verdicts"] == {"clear": 8, "unsure": 1, "unseen": 1}
    assert (summary["clear_of_sent"], summary["clear_of_reported"]) == (0.8, 8 / 9)
    assert summary["phantoms"] == [{"scene": 0, "conditions": ["neighbours"], "pci": 3, "ssbs": 1}]
    assert (len(summary["neighbour_outages"]), summary["other_outages"]) == (1, [])


@pytest.mark.parametrize(("scs_hz", "offset_hz"), [(15_000, -2.85e6), (30_000, 180e3)])
def test_the_base_station_comes_out_as_it_was_recorded(scs_hz, offset_hz):
    station = air.base_station(scs_hz)
    if station is None:
        pytest.skip("the base station's files are not in NRWATCH_BASE_STATION")
    idle, busy = map(open_capture, air.station_files(scs_hz))
    cell = Cell(scs_hz=scs_hz, ssb_offset_hz=offset_hz, delay_s=200 / 15.36e6, resource_blocks=275)
    cell = replace(station.sending(cell), traffic=0, traffic_steps=((0.04, 1),))
    simulation = Simulation(Scene(15.36e6, idle.frequency_hz, (cell,), snr_db=None))
    got = simulation.render(0, 1_228_800)
    recorded = np.concatenate([capture.read(0, 614_400) for capture in (idle, busy)])
    symbol = round(15.36e6 / scs_hz * 2192 / 2048)
    for ssb in simulation.ssbs(0, len(got)):  # the PBCH is the simulator's, and the PSS is alike
        pbch = slice(round(ssb.sample) + symbol, round(ssb.sample) + 4 * symbol)
        got[pbch] = recorded[pbch] = 0
    error = recorded - got * np.vdot(got, recorded) / np.vdot(got, got)
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(recorded)
    pss = grids_at(simulation.render(0, 9000), simulation.ssbs(0, 4000), 15.36e6)[0, 0, 56:183]
    np.testing.assert_allclose(abs(pss), 1, atol=0.01)


def test_a_real_underlay_keeps_its_lte_symbols(captures, monkeypatch):
    monkeypatch.setenv("NRWATCH_CAPTURES", str(captures))
    samples = air.underlay(air.underlay_files()[0], 3.84e6, -10).samples
    repeats = abs((samples[:-256] * samples[256:].conj())[:288_000].reshape(-1, 1920).mean(axis=0))
    assert np.percentile(repeats, 97) > 3 * np.median(repeats)
