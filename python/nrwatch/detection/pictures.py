"""Two small pictures of a jammer, packed so that they fit in an incident's record."""

import base64
import math
import zlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nrwatch.detection import waveform
from nrwatch.detection.events import Pictures
from nrwatch.detection.kinds import Hit
from nrwatch.detection.residual import power
from nrwatch.receiver.snippet import FFT_SIZE

LEVELS = 16
FRAME, HOP = FFT_SIZE // 4, 36  # in samples of the snippet, so a column is four subcarriers
GRID_SHAPE = (4, 240)
SPECTROGRAM_SHAPE = ((waveform.LENGTH - FRAME) // HOP + 1, 60)

_WINDOW = np.hanning(FRAME)
# Puts the middle of each column on the middle of its four subcarriers.
_CENTRING = np.exp(-2j * np.pi * 1.5 / FFT_SIZE * np.arange(FRAME))
_RANGE_DB = 45


def draw(hit: Hit, excess: NDArray[np.float64], ssbs: int) -> Pictures:
    """`excess` is the mean of `Hit.excess` over `ssbs` SSBs of the beam of which `hit` is one."""
    o, c = hit.observation, hit.comparison
    usual = hit.noise_power
    frames = sliding_window_view(waveform.interference(o, c), FRAME)[::HOP]
    half = SPECTROGRAM_SHAPE[1] // 2
    spectra = np.fft.fft(frames * _WINDOW * _CENTRING)[:, np.arange(-half, half)]
    # A snippet has FFT_SIZE times the power density of its grid.
    spectrogram_db = _decibels(power(spectra) / np.square(_WINDOW).sum() / FFT_SIZE / usual)
    grid_db = _decibels(1 + excess * hit.signal_power / usual)
    top_db = max(float(grid_db.max()), float(np.quantile(spectrogram_db, 0.995)), 10.0)
    high_db = 5 * math.ceil(top_db / 5)
    low_db = max(high_db - _RANGE_DB, 0)
    return Pictures(
        pci=o.pci,
        ssb_index=o.ssb_index,
        ssb_offset_hz=o.ssb_offset_hz,
        scs_hz=o.scs_hz,
        time_s=o.time_s,
        ssbs=ssbs,
        low_db=low_db,
        high_db=high_db,
        spectrogram=_pack(spectrogram_db, low_db, high_db),
        grid=_pack(grid_db, low_db, high_db),
    )


def unpack(text: str, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """A picture's levels, 0 to LEVELS - 1. Raises ValueError if it has not this shape."""
    try:
        # The limit keeps a damaged record from inflating without end.
        data = zlib.decompressobj().decompress(base64.b64decode(text), math.prod(shape) + 1)
    except zlib.error as error:
        raise ValueError(f"a picture is damaged: {error}") from error
    return np.frombuffer(data, np.uint8).reshape(shape)


def _decibels(ratio: NDArray[np.floating]) -> NDArray[np.float64]:
    return 10 * np.log10(np.nan_to_num(ratio.astype(np.float64)).clip(1.0))


def _pack(values_db: NDArray[np.float64], low_db: int, high_db: int) -> str:
    levels = ((values_db - low_db) / (high_db - low_db) * LEVELS).clip(0, LEVELS - 1)
    return base64.b64encode(zlib.compress(levels.astype(np.uint8).tobytes(), 9)).decode()
