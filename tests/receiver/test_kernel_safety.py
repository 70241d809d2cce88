"""Every binding, on arrays that it must refuse and on values that it must survive.

An access out of bounds seldom shows in the usual build: .ci/sanitize runs these under ASan.
"""

import datetime
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch import _kernels
from nrwatch.nr.sequences import pss
from nrwatch.receiver.sync import SSS_SIGNS

GRID, SNIPPET = (4, 240), (2048,)
ODD_VALUES = [np.nan, np.inf, -np.inf, 0.0, 3.4e38, -1e19, 1e-20, 1e-45]
PSS = np.stack([pss(n_id_2) for n_id_2 in range(3)])
MATCHED = np.fft.fftshift(
    np.fft.fft(PSS @ np.exp(2j * np.pi * np.outer(np.arange(-64, 63), np.arange(128)) / 128), 1024),
    axes=1,
).conj().astype(np.complex64) / np.float32(math.sqrt(127))
GENERATOR = np.random.PCG64(0)
seeds = st.integers(0, 2**32 - 1)


def real(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def cplx(*shape):
    return real(*shape, 2).view(np.complex64).reshape(shape)


def search(matched, sequences, x0, x1, samples):
    searcher = _kernels.Search(2048, matched, sequences, x0, x1, 137.0)
    return searcher.run(samples, [(0, 6), (-1000, 0)])


def downconvert(taps, samples):
    return _kernels.Downconverter(taps, 2.5).run(samples, 1.0, 0.1, 100)


def modulate(delays, grid, times, gains):
    return _kernels.Modulator(12, 20.1, -0.3, delays, 23, 34).run(grid, times, gains)


def decode(llrs, list_size):
    code = _kernels.PolarDecoder(64, range(40, 64), range(1, 25), [n % 64 for n in range(100)])
    return code.decode(llrs, list_size)


def lagged(samples, starts, gain, first):
    spectra = _kernels.LaggedSpectra(8, 255.7)
    pairs = spectra.pairs(samples, starts, gain, 0.01j)
    return pairs, spectra.products(samples, starts, gain, 0.01j, first, 3)


TIMES = np.array([[0.5, 22.0], [22.0, 43.5], [0.1, 0.2]])
CODES = (cplx(2, 127), cplx(8, 2, 60), 3)
FIT = (cplx(*GRID), cplx(*GRID), real(4, 5, 240), cplx(240))
CLASSES = {
    "Search": search,
    "Downconverter": downconvert,
    "Modulator": modulate,
    "PolarDecoder": decode,
    "LaggedSpectra": lagged,
}
ARGUMENTS = {
    "Search": (MATCHED, PSS, *SSS_SIGNS, cplx(6000)),
    "Downconverter": (real(5, 16), cplx(268)),
    "Modulator": (np.array([3.5, 0.0, 1.0]), cplx(2, 12), TIMES, cplx(2, 2, 3)),
    "PolarDecoder": (real(100), 32),
    "LaggedSpectra": (cplx(300), np.array([36, 0, 5]), 1.0, 7),
    "add_gaussian": (GENERATOR.capsule, 1.0, cplx(37)),
    "count_extremes": (cplx(37),),
    "crowd_at_rails": (cplx(37), 0.01, 0.06),
    "dmrs_scores": (cplx(*GRID), *CODES, 48),
    "equalize": (cplx(*GRID), cplx(*GRID), cplx(3, 32, 240)),
    "expected_pss": (cplx(*GRID),),
    "find_tones": (cplx(*GRID) + 40 * (np.arange(240) % 60 == 0).astype(np.float32), *FIT[1:]),
    "fit": FIT,
    "fit_neighbour": (cplx(*GRID), cplx(*GRID), cplx(56, 240), 0.1),
    "grids": (cplx(*SNIPPET),),
    "map_points": (np.full((2, 12), 200, np.uint8), cplx(2, 12, 64), np.array([1, 0], np.uint8)),
    "match_every_sss": (cplx(*GRID), *SSS_SIGNS),
    "measure_residual": (
        *(cplx(*GRID), cplx(*GRID), real(*GRID), 2, 1j),
        *(real(2, *GRID), cplx(3, 127), 20.0),
    ),
    "modulate": (cplx(3, 240),),
    "phasor": (real(37).astype(np.float64),),
    "prefix_peak": (cplx(*SNIPPET),),
    "screen": (cplx(*GRID), real(*GRID)),
    "sum_rays": (real(2, 3, 4, 5).astype(float), np.array([1, 0]), np.arange(2.0), 3, 0.1, 0.5),
    "synchronize": (cplx(*SNIPPET), *CODES),
    "turn": (cplx(37), real(9).astype(float), -5, 0.3),
}
# The axes that may have any length: (binding, argument, axis).
FREE = {
    ("Search", 4, 0),
    ("Downconverter", 0, 0),
    ("Modulator", 3, 0),
    ("LaggedSpectra", 0, 0),
    ("LaggedSpectra", 1, 0),
    ("add_gaussian", 2, 0),
    ("count_extremes", 0, 0),
    ("crowd_at_rails", 0, 0),
    ("find_tones", 2, 1),
    ("fit", 2, 1),
    ("map_points", 1, 0),
    ("modulate", 0, 0),
    ("phasor", 0, 0),
    *(("sum_rays", 0, axis) for axis in (0, 2, 3)),
    ("turn", 0, 0),
}


def call(name, changes):
    function = CLASSES.get(name) or getattr(_kernels, name)
    usual = [np.copy(a) if isinstance(a, np.ndarray) else a for a in ARGUMENTS[name]]
    return function(*(changes.get(place, value) for place, value in enumerate(usual)))


def arrays(name):
    return [(place, a) for place, a in enumerate(ARGUMENTS[name]) if isinstance(a, np.ndarray)]


def misfits(name, place, array):
    if (name, place) != ("find_tones", 1):
        yield None
    yield from (array.tolist(), array[None], np.array(array.flat[0]))
    yield array.astype(
        np.float32 if array.dtype == np.float64 else np.result_type(array, np.float64)
    )
    if array.itemsize > 1:
        yield array.astype(array.dtype.newbyteorder())
        spare = bytearray(array.nbytes + 1)
        yield np.frombuffer(spare, array.dtype, offset=1).reshape(array.shape)
    yield np.zeros(array.shape, np.int32)
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield array[::-1]
    yield np.broadcast_to(array.flat[0], array.shape)
    if array.ndim > 1:
        yield from (np.asfortranarray(array), array.ravel())
    for axis, size in enumerate(array.shape):
        if (name, place, axis) not in FREE:
            for length in (0, size - 1, size + 1):
                yield np.take(array, np.arange(length), axis, mode="wrap")


def spoiled(array, rng):
    out = array.copy()
    if out.dtype.kind in "iu":
        return out
    values = out if out.dtype == np.float64 else out.view(np.float32)
    hit = rng.random(values.shape) < rng.choice([0, 1e-3, 0.1, 1])
    with np.errstate(all="ignore"):
        values *= np.float32(rng.choice([1, 1, 1e-40, 1e-19, 1e18, 1e35]))
    values[hit] = rng.choice(rng.choice(ODD_VALUES, rng.integers(1, 3)), hit.sum())
    return out


def shapes(result):
    return [np.shape(part) for part in (result if isinstance(result, tuple) else [result])]


def test_no_binding_is_left_out():
    public = {name for name in dir(_kernels) if not name.startswith("_")}
    assert public == {*ARGUMENTS, "instruction_sets", "use_instruction_set"}
    with pytest.raises(ValueError, match="cannot run"):
        _kernels.use_instruction_set("abacus")


@pytest.mark.parametrize("name", ARGUMENTS)
def test_wrong_arrays_are_refused(name):
    call(name, {})
    for place, array in arrays(name):
        for misfit in misfits(name, place, array):
            with pytest.raises((TypeError, ValueError)):
                call(name, {place: misfit})


@pytest.mark.parametrize("name", ARGUMENTS)
def test_read_only_arrays_are_never_written(name):
    frozen = {p: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape) for p, a in arrays(name)}
    if name in ("add_gaussian", "turn"):
        with pytest.raises(ValueError, match="not writeable"):
            call(name, frozen)
    else:
        call(name, frozen)
    for place, array in arrays(name):
        np.testing.assert_array_equal(frozen[place], array)


def test_any_values_are_survived(instruction_set):
    rng = np.random.default_rng(7)
    for name in ARGUMENTS:
        usual = shapes(call(name, {}))
        for _ in range(12):
            changes = {p: spoiled(a, rng) for p, a in arrays(name) if rng.random() < 0.7}
            for place, value in enumerate(ARGUMENTS[name]):
                if isinstance(value, float | complex):
                    changes[place] = float(rng.choice(ODD_VALUES))
            try:
                result = call(name, changes)
            except ValueError:
                assert name in ("Modulator", "sum_rays", "turn")  # whose times say where they read
                continue
            assert name in ("Search", "Modulator") or shapes(result) == usual


@pytest.mark.parametrize(
    ("name", "place", "values"),
    [
        ("add_gaussian", 0, (None, GENERATOR, datetime.datetime_CAPI)),
        ("dmrs_scores", 3, (-1, 4)),
        ("dmrs_scores", 4, (-49, 49, -(2**31))),
        ("synchronize", 3, (-1, 4, 2**40)),
        ("measure_residual", 3, (-1, 3)),
        ("PolarDecoder", 1, (0, 33)),
        ("Downconverter", 0, (real(1, 16), real(0, 16))),
        ("Modulator", 0, (np.array([0, 1, x]) for x in (-1e-9, 23.1, np.nan))),
        ("Modulator", 2, (TIMES * 1.1, TIMES[:, ::-1].copy(), TIMES + np.array([0, 1e9]))),
        ("LaggedSpectra", 1, (np.array([n]) for n in (-1, 37, 2**62))),
        ("LaggedSpectra", 3, (-1, 8)),
        ("map_points", 2, (np.array([0, 2], np.uint8),)),
        ("sum_rays", 1, (np.array([0, n]) for n in (-1, 2))),
        ("sum_rays", 3, (0, 12)),
        ("turn", 3, (0.0, 1.1, np.nan)),
        ("Search", 4, (cplx(0), cplx(2048))),
    ],
)
def test_parameters_out_of_range_are_refused(name, place, values):
    for value in values:
        with pytest.raises((TypeError, ValueError)):
            call(name, {place: value})


def test_sizes_out_of_range_are_refused():
    tables, converter = ARGUMENTS["Search"][:4], _kernels.Downconverter(real(2, 8), 9999.0)
    for fft_size, chips in [(1535, 137), (2**22 + 1, 137), (2048, 128), (2048, np.nan)]:
        with pytest.raises(ValueError, match="out of range"):
            _kernels.Search(fft_size, *tables, chips)
    for band in [(0, -1), (0, 7), (2**22, 0), (-(2**31), 0)]:
        with pytest.raises(ValueError, match="out of range"):
            _kernels.Search(2048, *tables, 137).run(cplx(6000), [band])
    for sizes in [(0, 23, 34), (13, 23, 34), (12, 0, 34), (12, 35, 34), (12, 23, 2**20 + 1)]:
        with pytest.raises(ValueError, match="out of range"):
            _kernels.Modulator(sizes[0], 20.1, 0.0, np.zeros(1), *sizes[1:])
    for step in (0, -1, 1e4, np.nan):
        with pytest.raises(ValueError, match="out of range"):
            _kernels.Downconverter(real(2, 8), step)
    with pytest.raises(ValueError, match="out of range"):
        converter.span(2**63)
    for first, frequency in [(-0.1, 0), (1.1, 0), (np.nan, 0), (0, np.inf)]:
        with pytest.raises(ValueError, match="must be"):
            converter.run(cplx(converter.span(1)), first, frequency, 1)


def test_empty_arrays():
    assert _kernels.count_extremes(cplx(0)) == 0
    assert _kernels.modulate(cplx(0, 240)).shape == (0, 384)
    assert _kernels.PolarDecoder(2, [1], [0], []).decode(real(0), 32) is None
    assert call("fit", {2: real(4, 0, 240)})[0].shape == GRID
    assert _kernels.phasor(np.zeros(0)).shape == (0,)
    _kernels.add_gaussian(GENERATOR.capsule, 1.0, cplx(0))


@given(
    st.sampled_from([5e-324, 1.0, 9999.999]) | st.floats(1e-3, 40),
    st.sampled_from([0, 1, 65536]) | st.integers(0, 300),
    st.floats(0, 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(2, 70),
)
@settings(max_examples=100)
def test_downconverter_at_any_ratio(step, count, first, frequency, rows):
    converter, count = _kernels.Downconverter(real(rows, 8), step), int(min(count, 1e5 / step))
    out, _ = converter.run(cplx(converter.span(count)), first, frequency, count)
    assert out.shape == (count,)


@given(st.integers(1, 10), st.integers(1, 32), seeds)
def test_any_polar_code(order, list_size, seed):
    rng, length = np.random.default_rng(seed), 2**order
    positions = rng.permutation(length)[: rng.integers(1, 65)].tolist()
    syndromes = rng.integers(2**32, size=len(positions)).tolist()
    sources = rng.integers(length, size=rng.integers(1, 2000)).tolist()
    decoder = _kernels.PolarDecoder(length, positions, syndromes, sources)
    message = decoder.decode(spoiled(real(len(sources)), rng), list_size)
    assert message is None or message < 2 ** len(positions)


def with_pss(count, fft_size, starts):
    size = round(fft_size / 8)
    bins = np.zeros(size, complex)
    bins[np.arange(-64, 63)] = PSS[0]
    symbol, out = np.fft.ifft(bins) * size, cplx(count)
    for at in starts:
        out[at : at + size] += symbol
    return out


# 1536 is the least size, 1543 a prime, and 8192 and 16384 are split in four and in eight.
@given(
    st.sampled_from([1536, 1537, 1543, 8191, 8192, 16384]) | st.integers(1536, 5000),
    st.sampled_from([128.001, 137.0, 159.999]),
    st.sampled_from([0, 1, 848, 849, 1696]) | st.floats(0, 3000),
    seeds,
)
@settings(max_examples=120)
def test_search_stays_within_its_input(fft_size, symbol_chips, chips, seed):
    rng, chip = np.random.default_rng(seed), fft_size / 1024
    # A matched filter that is too strong makes a peak of every ripple.
    matched = MATCHED * np.float32(rng.choice([1, 30]))
    searcher = _kernels.Search(fft_size, matched, PSS, *SSS_SIGNS, symbol_chips)
    stop = searcher.lead + int(chips * chip)
    starts = rng.integers(stop, size=8 * stop // fft_size)
    samples = with_pss(stop + searcher.trail, fft_size, starts)
    bands = [(0, int(rng.integers(7))), (int(rng.integers(1 - 2**22, 2**22)), 0)]
    for sample, _, pci, *_ in searcher.run(samples, bands):
        assert searcher.lead - 2 * chip <= sample <= stop + chip
        assert 0 <= pci < 1008


@pytest.mark.parametrize("fft_size", [1536, 1543, 2048, 8192])
def test_a_last_pss_whose_sss_needs_one_more_block(fft_size):
    """This reads furthest: blocks are 848 chips apart, and the SSS is 274 after the PSS."""
    searcher, chip = _kernels.Search(fft_size, MATCHED, PSS, *SSS_SIGNS, 137.0), fft_size / 1024
    for chips in range(848 - 274 - 3, 848 - 274 + 6):
        at = searcher.lead + round(chips * chip)
        samples = with_pss(at + math.ceil(chip) + searcher.trail, fft_size, [at])
        assert any(abs(found[0] - at) < chip for found in searcher.run(samples, [(0, 0)]))


def test_search_at_the_greatest_size():
    searcher = _kernels.Search(2**22, MATCHED, PSS, *SSS_SIGNS, 159.999)
    assert searcher.run(np.zeros(searcher.lead + 1 + searcher.trail, np.complex64), [(0, 6)]) == []
