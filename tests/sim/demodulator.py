"""A plain DFT of each SSB symbol, which shares nothing with the simulator or the receiver."""

import numpy as np

from nrwatch.sim import RE_POWER


def grids_at(samples, ssbs, rate_hz):
    """(SSBs, 4, 240), in units of a full RE. A symbol must be a whole number of samples."""
    grids = []
    for ssb in ssbs:
        size = round(rate_hz / ssb.scs_hz)
        firsts = np.round(ssb.sample + size * (np.arange(4) * 2192 + 100) / 2048).astype(int)
        n = firsts[:, None] + np.arange(size)
        centred = samples[n] * np.exp(-2j * np.pi * (ssb.ssb_offset_hz + ssb.cfo_hz) / rate_hz * n)
        grids.append(np.fft.fft(centred)[:, np.arange(-120, 120)] / size)
    return np.array(grids) / np.sqrt(RE_POWER)
