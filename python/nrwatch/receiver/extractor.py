"""Stage 3: a sighting in, an observation out. Decodes the PBCH and subtracts the cell's signal."""

import numpy as np

from nrwatch.nr import pbch
from nrwatch.nr.grid import layout, pilot_grid
from nrwatch.nr.numerology import default_l_max
from nrwatch.receiver import channel, snippet
from nrwatch.receiver.types import Observation, Samples, Sighting
from nrwatch.receiver.window import Readable


class Extractor:
    """Cuts SSBs out of the stream and measures them."""

    def __init__(self, rate_hz: float, frequency_hz: float | None = None) -> None:
        self._rate_hz, self._frequency_hz = rate_hz, frequency_hz
        self._l_max: dict[tuple[int, int], int] = {}  # by spacing and PCI, as decoding showed it

    def extract(self, window: Readable, sighting: Sighting) -> Observation:
        pci, scs_hz, dmrs_index = sighting.pci, sighting.scs_hz, sighting.dmrs_index
        frequency_hz = sighting.ssb_offset_hz + sighting.cfo_hz
        samples, scale = snippet.cut(window, self._rate_hz, scs_hz, sighting.sample, frequency_hz)
        grid = snippet.demodulate(snippet.symbols(samples))
        calm = snippet.without_tones(samples)
        calm_grid = grid if calm is samples else snippet.demodulate(snippet.symbols(calm))

        gains = channel.from_pilots(calm_grid, pci, dmrs_index)
        # A symbol that a burst has hit counts for less.
        trust = 1 / (np.abs(calm_grid) ** 2).mean(axis=1, keepdims=True).clip(1e-20)
        soft = (calm_grid * gains.conj() * trust).take(layout(pci).pbch)
        mib, ssb_index = self._decode(soft, sighting)
        if mib:
            sent = pilot_grid(pci, dmrs_index).copy()
            sent.put(layout(pci).pbch, pbch.encode(mib, pci, ssb_index))
            fit = channel.fit(grid, sent)
        else:
            fit = channel.fit_pilots(grid, gains, pci, dmrs_index)

        # The fit's own CFO estimate is good to 0.014 subcarriers at 0 dB.
        prior = (sighting.cfo_std_hz / scs_hz) ** 2 * fit.signal_power
        cfo = fit.cfo * prior / (prior + 0.014**2 * fit.noise_power + 1e-30)
        sample = max(round(sighting.sample), 0)
        return Observation(
            sample=sample,
            time_s=sample / self._rate_hz,
            ssb_offset_hz=sighting.ssb_offset_hz,
            cfo_hz=sighting.cfo_hz + cfo * scs_hz,
            scs_hz=scs_hz,
            pci=pci,
            ssb_index=ssb_index,
            found=sighting.found,
            period_s=sighting.period_s,
            mib=mib,
            signal_power=fit.signal_power * scale**2,
            noise_power=fit.noise_power * scale**2,
            samples=samples[snippet.SSB] * scale,
            grid=grid * scale,
            residual=fit.residual * scale,
            channel=fit.channel * scale,
        )

    def _decode(self, soft: Samples, sighting: Sighting) -> tuple[pbch.Mib | None, int]:
        """The MIB and the SSB index.

        DM-RS indices 4 to 7 are the upper four of eight beams, or the four beams of a second
        half-frame (TS 38.211, 7.4.1.4.1). The two scramble differently, so the CRC tells which.
        """
        cell, index = (sighting.scs_hz, sighting.pci), sighting.dmrs_index
        likely = self._l_max.get(cell) or default_l_max(sighting.scs_hz, self._frequency_hz)
        for l_max in (likely, 12 - likely) if index >= 4 else (likely,):
            if mib := pbch.decode(soft, sighting.pci, index % l_max):
                if index >= 4:
                    self._l_max[cell] = l_max
                return mib, index % l_max
        return None, index % likely
