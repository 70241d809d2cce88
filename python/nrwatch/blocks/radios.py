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
    gains = block.get_gain_range(0)
    block.set_gain(_gain_db(gains.start(), gains.stop(), source), 0)
    if source.antenna:
        block.set_antenna(source.antenna, 0)
    block.set_time_now(uhd.time_spec(time.time()), uhd.ALL_MBOARDS)  # so that rx_time is UTC


def _uhd(source: LiveSource) -> Any:
    from gnuradio import uhd

    try:
        block = uhd.usrp_source(source.address, uhd.stream_args(cpu_format="fc32", channels=[0]))
    except RuntimeError as error:
        if "No devices found" not in str(error):
            raise
        raise InputError("UHD found no such device (uhd_find_devices lists them)") from error
    set_up_usrp(block, source)
    return block


def _soapy(source: LiveSource) -> Any:
    from gnuradio import soapy

    try:
        block = soapy.source(source.address, "fc32", 1, "", "", [""], [""])
    except RuntimeError as error:
        if "make() no match" not in str(error):
            raise
        raise InputError(
            "SoapySDR has no such driver: install its module (SoapySDRUtil --info lists them)"
        ) from error
    # GNU Radio refuses a rate that the driver does not list, and a HackRF lists only whole MHz.
    rates = block.get_sample_rate_range(0)
    nearest = (min(max(source.rate_hz, each.minimum()), each.maximum()) for each in rates)
    listed_hz = min(nearest, key=lambda hz: abs(hz - source.rate_hz), default=source.rate_hz)
    _check_rate(listed_hz, source)
    block.set_sample_rate(0, listed_hz)
    _check_rate(block.get_sample_rate(0), source)
    # Not every driver's analog filter follows the rate. Zero means automatic, or none.
    if 0 < block.get_bandwidth(0) < source.rate_hz:
        block.set_bandwidth(0, source.rate_hz)
    tune(block, source)
    if block.has_gain_mode(0):
        block.set_gain_mode(0, False)  # automatic gain would turn a jammer into a fading cell
    gains = block.get_gain_range(0)
    block.set_gain(0, _gain_db(gains.minimum(), gains.maximum(), source))
    if source.antenna:
        if not block.list_antennas(0):  # GNU Radio would ignore the name
            raise InputError("this radio has no ports to choose from: leave out --antenna")
        block.set_antenna(0, source.antenna)
    # A stream that can't be opened raises here. In a flowgraph, it hangs `start` for good.
    block.start()
    block.stop()
    return block


def _zeromq(source: LiveSource) -> Any:
    from gnuradio import zeromq

    make = zeromq.sub_source if source.scheme == "zmq" else zeromq.pull_source
    return make(gr.sizeof_gr_complex, 1, source.address, _POLL_MS, source.tagged)


def _gain_db(low_db: float, high_db: float, source: LiveSource) -> float:
    """Out of range, UHD would clip the gain and the Soapy block would leave it as it was."""
    gain_db = (low_db + high_db) / 2 if source.gain_db is None else source.gain_db
    if not low_db <= gain_db <= high_db:
        raise InputError(f"the gain must be from {low_db:g} to {high_db:g} dB, not {gain_db:g}")
    return gain_db


def _check_rate(actual_hz: float, source: LiveSource) -> None:
    if abs(actual_hz / source.rate_hz - 1) > _RATE_ERROR:
        raise InputError(
            f"the radio runs at {actual_hz / 1e6:.9g} Msps, not {source.rate_hz / 1e6:.9g}: "
            "give that as --rate"
        )
