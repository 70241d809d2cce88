"""The receiver blocks, against the receiver itself and the simulator's truth."""

import dataclasses

import numpy as np
import pmt
import pytest
from gnuradio import blocks
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from blocks.harness import pdus_of, playing, stream_of
from nrwatch.blocks import (
    CfoSearch,
    SchmidlCoxTiming,
    SimulatedCell,
    SsbExtractor,
    SsbReceiver,
    pmts,
)
from nrwatch.errors import InputError
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Scene, Simulation

RATE, FREQUENCY = 7.68e6, 632.45e6
SCENE = Scene(RATE, FREQUENCY, (Cell(pci=77, beams=(0, 1, 2, 3), delay_s=3.9e-3),), clock_ppm=20)
TRUTH = Simulation(SCENE).ssbs(0, round(0.1 * RATE))
LENGTH = int(TRUTH[-1].sample) + 4 * 548 + 2  # ends with the last SSB


@pytest.fixture(scope="module")
def samples():
    return Simulation(SCENE).render(0, LENGTH)


@pytest.fixture(scope="module")
def expected(samples):
    receiver = Receiver(SearchConfig(RATE, FREQUENCY))
    observations = receiver.push(samples) + receiver.flush()
    assert [o.sample for o in observations] == pytest.approx([s.sample for s in TRUTH], abs=3)
    return observations


def stages():
    search = CfoSearch(RATE, frequency_hz=FREQUENCY)
    return search, SchmidlCoxTiming(RATE), SsbExtractor(RATE, FREQUENCY)


def one_block():
    return (SsbReceiver(RATE, frequency_hz=FREQUENCY),)


def assert_same(pdus, observations):
    decoded = [dataclasses.asdict(pmts.from_pdu(pdu)) for pdu in pdus]
    np.testing.assert_equal(decoded, [dataclasses.asdict(each) for each in observations])


@pytest.mark.parametrize("sizes", [(1 << 30,), (1, 30_011, 7, 2191), (38_400,)])
@pytest.mark.parametrize("chain", [stages, one_block])
def test_blocks_give_exactly_the_receivers_observations(samples, expected, chain, sizes):
    assert_same(pdus_of(playing(samples, RATE, sizes), *chain()), expected)


@pytest.mark.parametrize("chain", [stages, one_block])
def test_the_last_ssb_of_a_stock_file_source_is_sent(samples, expected, chain, tmp_path):
    samples.tofile(tmp_path / "cell")
    source = blocks.file_source(8, str(tmp_path / "cell"))
    assert_same(pdus_of(source, blocks.throttle(8, 1e8), *chain()), expected)


def test_stages_pass_the_stream_and_its_tags_on_and_tag_each_ssb_where_it_is(samples):
    passed, tags = stream_of(SimulatedCell(SCENE, LENGTH / RATE), *stages()[:2])
    np.testing.assert_array_equal(passed, samples)
    assert (0, "rx_rate", RATE) in tags
    assert (0, "rx_freq", FREQUENCY) in tags
    ssbs = [(offset, value["pci"]) for offset, key, value in tags if key == "ssb"]
    assert ssbs == [(pytest.approx(ssb.sample, abs=3), 77) for ssb in TRUTH]


def test_two_halves_mode_tags_preambles_up_to_the_last_sample():
    rng = np.random.default_rng(0)
    sent = rng.standard_normal(2 * 60_000).astype(np.float32).view(np.complex64) / 100
    starts = [20_000, len(sent) - 512]
    for start in starts:
        sent[start : start + 512] += np.tile(np.exp(2j * np.pi * rng.random(256)), 2)
    sent *= np.exp(-2j * np.pi * 4000 / RATE * np.arange(len(sent)))
    passed, tags = stream_of(playing(sent, RATE, [9001]), SchmidlCoxTiming(RATE, "two_halves", 256))
    np.testing.assert_array_equal(passed, sent)
    found = [(offset, key, value["cfo_hz"]) for offset, key, value in tags]
    assert found == [(start, "preamble", pytest.approx(-4000, abs=30)) for start in starts]


def test_a_pdu_reads_with_gnu_radios_own_functions(expected):
    observation, pdu = expected[0], pmts.to_pdu(expected[0])
    metadata = pmt.to_python(pmt.car(pdu))
    assert pmt.is_pdu(pdu)
    np.testing.assert_array_equal(pmt.to_python(pmt.cdr(pdu)), observation.samples)
    np.testing.assert_array_equal(metadata["grid"], observation.grid)
    assert (metadata["pci"], metadata["sample_rate"]) == (77, 5.76e6)
    assert metadata["mib"]["sfn"] == observation.mib.sfn
    assert pmts.from_pdu(pmts.to_pdu(dataclasses.replace(observation, mib=None))).mib is None


@given(arrays(np.complex64, st.integers(0, 300)))
def test_the_quick_array_conversion_matches_gnu_radios(values):
    converted = np.array(pmt.c32vector_elements(pmts.encode(values)), np.complex64)
    np.testing.assert_array_equal(converted, values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: CfoSearch(15.36),
        lambda: SsbReceiver(RATE, pci=1008),
        lambda: SchmidlCoxTiming(RATE, "both"),
        lambda: SchmidlCoxTiming(0),
        lambda: SsbExtractor(float("nan")),
        lambda: SimulatedCell(SCENE, 0),
    ],
)
def test_bad_parameters_are_refused_when_the_block_is_made(make):
    with pytest.raises(InputError):
        make()
