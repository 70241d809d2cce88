"""Looks at the air while no cell has been found, since a jammer may be what hides it."""

import numpy as np

from nrwatch.nr.numerology import HALF_FRAME_S, SSB_SUBCARRIERS, USUAL_PERIOD_S
from nrwatch.receiver.carrier import CarrierWatch
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.receiver.extractor import Extractor
from nrwatch.receiver.stand_ins import StandIns
from nrwatch.receiver.types import Probe, Samples
from nrwatch.receiver.window import Readable

_PATIENCE = 5  # half-frames that are left to the search
_LOOKAHEAD_S = 1e-3
_BINS = 256


class Prober:
    """Cuts one window a period where an SSB might be, from sample `first` until a cell is found."""

    def __init__(self, config: SearchConfig, first: int = 0) -> None:
        self._config, self._slice = config, round(HALF_FRAME_S * config.rate_hz)
        self._start = first + _PATIENCE * self._slice
        self._windows = StandIns(config)
        self._extractor = Extractor(config.rate_hz, config.frequency_hz)
        self._carriers = CarrierWatch(config.rate_hz, config.frequency_hz)
        self._beam: Expected | None = None

    def advance(self, window: Readable, until: float) -> list[Probe]:
        """Work through every half-frame that has arrived whole, and ends by sample `until`."""
        probes = []
        until = min(until, window.end - _LOOKAHEAD_S * self._config.rate_hz)
        while (stop := self._start + self._slice) <= until:
            self._beam = self._beam or self._choose(window.take(self._start, self._slice))
            for sighting in self._windows.cut(window, self._start, stop, [self._beam], set()):
                o = self._extractor.extract(window, sighting)
                probes.append(Probe(self._carriers.measure(window, o, 0j)))
            self._carriers.advance(window, stop)
            self._start = stop
        return probes

    def resume(self, sample: int) -> None:
        """Go on from `sample`, after a gap."""
        self._start = sample + self._slice
        self._carriers.interrupt()

    def _choose(self, samples: Samples) -> Expected:
        """The widest SSB that fits: where the search was told it is, or else the loudest."""
        config = self._config
        scs_hz, offset_hz = max(config.spacings_hz), config.ssb_offset_hz
        if offset_hz is None:
            rows = np.nan_to_num(samples[: len(samples) // _BINS * _BINS]).reshape(-1, _BINS)
            spectra = np.fft.fft((rows - rows.mean(dtype=np.complex128)) * np.hanning(_BINS))
            powers = np.fft.fftshift(np.square(np.abs(spectra)).mean(axis=0))
            width = min(round(SSB_SUBCARRIERS * scs_hz / config.rate_hz * _BINS) + 1, _BINS)
            loudest = np.convolve(powers, np.hanning(width), "valid").argmax()
            offset_hz = round((loudest + width / 2 - _BINS / 2) / _BINS * config.rate_hz, -3)
        return Expected(float(offset_hz), scs_hz, 0, 0, USUAL_PERIOD_S)
