"""GNU Radio's own source blocks, set up from a `LiveSource`."""

import time
from typing import Any

from gnuradio import gr

from nrwatch.errors import InputError
from nrwatch.io.live import LiveSource

_POLL_MS = 100
_RATE_ERROR = 1e-6


def open_block(source: LiveSource) -> Any:
    """The source block, tuned and ready to start."""
    opener = {"soapy": _soapy, "uhd": _uhd}.get(source.scheme, _zeromq)
    try:
        return opener(source)
    except (RuntimeError, ValueError, LookupError) as error:
        raise InputError(f"{source.name}: {error}") from error


def tune(block: Any, source: LiveSource) -> None:
    """Move an open radio to `source.frequency_hz`."""
    assert source.frequency_hz
    try:
        if source.scheme == "soapy":
            block.set_frequency(0, source.frequency_hz)
            tuned_hz = block.get_frequency(0)
        else:
            block.set_center_freq(source.frequency_hz, 0)
            tuned_hz = block.get_center_freq(0)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot tune to {source.frequency_hz / 1e6:g} MHz: {error}") from error
    # Drivers go to the nearest frequency that they have, without complaint.
    if abs(tuned_hz - source.frequency_hz) > 1e3:
        raise InputError(
            f"the radio tunes to {tuned_hz / 1e6:.9g} MHz, not {source.frequency_hz / 1e6:.9g}"
        )


def set_up_usrp(block: Any, source: LiveSource) -> None:
    from gnuradio import uhd

    block.set_samp_rate(source.rate_hz)
    _check_rate(block.get_samp_rate(), source)
    tune(block, source)
    if source.gain_db is None:
        block.set_normalized_gain(0.5, 0)
    else:
        block.set_gain(source.gain_db, 0)
    if source.antenna:
        block.set_antenna(source.antenna, 0)
    block.set_time_now(uhd.time_spec(time.time()), uhd.ALL_MBOARDS)  # so that rx_time is UTC


def _uhd(source: LiveSource) -> Any:
    from gnuradio import uhd

    block = uhd.usrp_source(source.address, uhd.stream_args(cpu_format="fc32", channels=[0]))
    set_up_usrp(block, source)
    return block


def _soapy(source: LiveSource) -> Any:
    from gnuradio import soapy

    block = soapy.source(source.address, "fc32", 1, "", "", [""], [""])
    block.set_sample_rate(0, source.rate_hz)
    _check_rate(block.get_sample_rate(0), source)
    tune(block, source)
    if block.has_gain_mode(0):
        block.set_gain_mode(0, False)  # automatic gain would turn a jammer into a fading cell
    gains = block.get_gain_range(0)
    low_db, high_db = gains.minimum(), gains.maximum()
    gain_db = (low_db + high_db) / 2 if source.gain_db is None else source.gain_db
    if not low_db <= gain_db <= high_db:
        raise InputError(f"the gain must be from {low_db:g} to {high_db:g} dB, not {gain_db:g}")
    block.set_gain(0, gain_db)
    if source.antenna:
        block.set_antenna(0, source.antenna)
    return block


def _zeromq(source: LiveSource) -> Any:
    from gnuradio import zeromq

    make = zeromq.sub_source if source.scheme == "zmq" else zeromq.pull_source
    return make(gr.sizeof_gr_complex, 1, source.address, _POLL_MS, source.tagged)


def _check_rate(actual_hz: float, source: LiveSource) -> None:
    if abs(actual_hz / source.rate_hz - 1) > _RATE_ERROR:
        raise InputError(
            f"the radio runs at {actual_hz / 1e6:.9g} Msps, not {source.rate_hz / 1e6:.9g}: "
            "give that as --rate"
        )
