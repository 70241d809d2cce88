"""The PSS search as it is usually written: 3 sequences at 5 CFOs, after decimation to 1.92 Msps.

Both stop at the correlation, so they do less than what they are compared with.
"""

from pathlib import Path

import numpy as np

from nrwatch.receiver.types import Samples

_DECIMATION = 8  # from 15.36 Msps
_WINDOW = 307_200


def _matched_filters() -> list[Samples]:
    from py3gpp import nrPSS

    chips = np.arange(128)
    return [
        (nrPSS(n_id_2) @ np.exp(2j * np.pi * np.outer(np.arange(-64, 63) + cfo, chips) / 128))[::-1]
        .conj()
        .astype(np.complex64)
        for n_id_2 in range(3)
        for cfo in (-1, -0.5, 0, 0.5, 1)
    ]


def py3gpp_search(path: Path) -> list[int]:
    """The position of the highest peak in each 20 ms, at 1.92 Msps."""
    from scipy import signal

    filters, peaks = np.array(_matched_filters()), []
    with path.open("rb") as file:
        while len(samples := np.fromfile(file, np.complex64, _WINDOW)):
            narrow = signal.resample_poly(samples, 1, _DECIMATION)
            correlation = signal.oaconvolve(narrow[None], filters, axes=1)
            peaks.append(int(np.abs(correlation).max(axis=0).argmax()))
    return peaks


def stock_blocks_search(path: Path) -> None:
    from gnuradio import blocks, filter, gr

    flowgraph = gr.top_block()
    narrow = filter.fft_filter_ccf(_DECIMATION, filter.firdes.low_pass(1, 15.36e6, 0.96e6, 0.3e6))
    highest = blocks.max_ff(1)
    flowgraph.connect(blocks.file_source(gr.sizeof_gr_complex, str(path)), narrow)
    for port, taps in enumerate(_matched_filters()):
        matched = filter.fft_filter_ccc(1, taps.tolist())
        flowgraph.connect(narrow, matched, blocks.complex_to_mag_squared(), (highest, port))
    flowgraph.connect(highest, blocks.null_sink(gr.sizeof_float))
    flowgraph.run()
