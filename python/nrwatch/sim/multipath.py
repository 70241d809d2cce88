"""A fading channel for signals that exist only as samples: jammers and recordings."""

import math
from collections.abc import Callable

import numpy as np

from nrwatch.sim.channel import Channel, Fading
from nrwatch.sim.common import Samples, Seed, add_overlap, phasor

_GUARD = 16  # samples each side of a block, for the ringing of a fractional delay
_HOP_CYCLES = 0.01  # of the Doppler shift; interpolating over so few errs by -66 dB at most
_MAX_BLOCK = 1 << 13


class Multipath:
    """Filters half-overlapping blocks under triangular windows, each by the channel at its peak."""

    def __init__(self, channel: Channel, rate_hz: float, seed: Seed) -> None:
        self._fading, self._rate_hz = Fading(channel, 1, 0.0, seed), rate_hz
        delays = channel.delays_s * rate_hz
        spare = math.ceil(delays.max()) + 2 * _GUARD
        longest = min(2 * _HOP_CYCLES * rate_hz / max(channel.doppler_hz, 1e-9), _MAX_BLOCK)
        self._size = 1 << math.floor(math.log2(max(longest, 4 * spare)))
        self._hop = hop = (self._size - spare) // 2
        self._window = (1 - abs(np.arange(2 * hop) / hop - 1)).astype(np.float32)
        self._responses = phasor(-np.outer(delays + _GUARD, np.fft.fftfreq(self._size)))

    def add_to(self, out: Samples, start: int, add_sent: Callable[[Samples, int], None]) -> None:
        """Add to `out`, which begins at sample `start`, what arrives of what `add_sent` adds."""
        from scipy import fft

        hop, size = self._hop, self._size
        first, last = (start + _GUARD - size) // hop + 1, (start + len(out) + _GUARD) // hop
        count = last - first + 1
        sent = np.zeros((count + 1) * hop, np.complex64)
        add_sent(sent, first * hop)
        if not sent.any():
            return
        blocks = np.lib.stride_tricks.sliding_window_view(sent, 2 * hop)[::hop] * self._window
        peaks_s = (first + 1 + np.arange(count)) * hop / self._rate_hz
        gains = self._fading.gains(np.zeros(count, np.int64), peaks_s)[0]
        pieces = fft.ifft(fft.fft(blocks, size) * (gains @ self._responses), overwrite_x=True)
        heard = np.zeros((count + 2, hop), np.complex64)
        for part in range(3):
            piece = pieces[:, part * hop : (part + 1) * hop]
            heard[part : part + count, : piece.shape[1]] += piece
        add_overlap(out, start, heard.ravel(), first * hop - _GUARD)
