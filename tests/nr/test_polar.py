import numpy as np
import pytest

from nrwatch._kernels import PolarDecoder


def transform(bits):
    if len(bits) == 1:
        return np.array(bits)
    left, right = transform(bits[: len(bits) // 2]), transform(bits[len(bits) // 2 :])
    return np.concatenate([left ^ right, right])


def next_llr(llrs, decided):
    """The min-sum LLR of the next encoder input, worked out afresh from the channel."""
    if len(llrs) == 1:
        return llrs[0]
    half = len(llrs) // 2
    a, b = llrs[:half], llrs[half:]
    if len(decided) < half:
        return next_llr(np.sign(a * b) * np.minimum(abs(a), abs(b)), decided)
    return next_llr(b + (1 - 2 * transform(decided[:half])) * a, decided[half:])


def reference_decode(llrs, positions, syndromes, list_size):
    paths = [(0.0, [])]
    for position in range(len(llrs)):
        grown = []
        for penalty, decided in paths:
            llr = next_llr(llrs, decided)
            for bit in (0, 1) if position in positions else (0,):
                grown.append((penalty + max(0, llr if bit else -llr), [*decided, bit]))
        paths = sorted(grown)[:list_size]
    for _, decided in paths:
        message = np.array(decided)[positions]
        if np.bitwise_xor.reduce(syndromes * message) == 0:
            return int("".join(map(str, message)), 2)
    return None


@pytest.mark.parametrize(
    ("length", "message_bits", "received", "list_size"),
    [
        (2, 1, 3, 2),
        (4, 4, 5, 32),
        (16, 7, 17, 1),
        (16, 9, 37, 3),
        (32, 13, 33, 8),
        (32, 20, 63, 32),
        (64, 64, 131, 5),
        (128, 31, 129, 2),
    ],
)
def test_matches_a_plain_list_decoder(length, message_bits, received, list_size):
    rng = np.random.default_rng(received)
    outcomes = set()
    for _ in range(12):
        positions = rng.permutation(length)[:message_bits]
        syndromes = rng.integers(4, size=message_bits)
        sources = np.resize(rng.permutation(length), received)
        llrs = rng.standard_normal(received).astype(np.float32)
        channel = np.bincount(sources, llrs)
        expected = reference_decode(channel, positions, syndromes, 1)
        if expected is None:
            expected = reference_decode(channel, positions, syndromes, list_size)
        decoder = PolarDecoder(length, positions.tolist(), syndromes.tolist(), sources.tolist())
        assert decoder.decode(llrs, list_size) == expected
        outcomes.add(expected)
    assert len(outcomes) > 1


@pytest.mark.parametrize(
    "code",
    [
        (6, [1], [0], [0]),
        (2048, [1], [0], [0]),
        (4, [4], [0], [0]),
        (4, [1, 1], [0, 0], [0]),
        (4, [1], [], [0]),
        (4, [1], [0], [-1]),
        (128, list(range(65)), 65 * [0], [0]),
    ],
)
def test_impossible_codes_are_refused(code):
    with pytest.raises(ValueError, match=r"length|positions"):
        PolarDecoder(*code)


@pytest.mark.parametrize(
    ("llrs", "list_size", "error"),
    [
        (np.ones(3, np.float32), 1, ValueError),
        (np.ones((2, 2), np.float32), 1, ValueError),
        (np.ones(4, np.float64), 1, TypeError),
        (np.ones(8, np.float32)[::2], 1, TypeError),
        (np.ones(4, np.float32), 0, ValueError),
        (np.ones(4, np.float32), 33, ValueError),
    ],
)
def test_wrong_input_is_refused(llrs, list_size, error):
    with pytest.raises(error):
        PolarDecoder(4, [3], [0], [0, 1, 2, 3]).decode(llrs, list_size)
