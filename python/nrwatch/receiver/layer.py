"""One cell's SSB within a grid: who sent it, and what was sent once that is decoded."""

from dataclasses import dataclass

import numpy as np

from nrwatch.nr import pbch
from nrwatch.nr.grid import layout, pilot_grid
from nrwatch.receiver import channel
from nrwatch.receiver.channel import Fit
from nrwatch.receiver.types import Samples

_AS_PREDICTED = 4.5  # deviations of the PBCH's correlation: noise passes 3 times in 10^6


@dataclass(slots=True)
class Layer:
    """`l_max` is the best guess at the cell's beam count, until decoding settles it."""

    pci: int
    dmrs_index: int
    l_max: int
    delay: int = 0  # snippet samples after the SSB that was cut for
    mib: pbch.Mib | None = None
    sent: Samples | None = None  # (4, 240) once decoded, or seen to be as predicted
    confirmed: bool = True  # false while its PCI may be a chance match
    predicted: pbch.Mib | None = None  # what an earlier SSB of this beam says that it holds

    @property
    def ssb_index(self) -> int:
        return self.dmrs_index % self.l_max

    def fit(self, grid: Samples, calm: Samples) -> Fit:
        """`calm` is the grid without strong tones, for decoding."""
        if self.sent is None:
            gains, soft = channel.equalize(calm, self.pci, self.dmrs_index)
            self.decode(soft)
        if self.sent is None:
            return channel.fit_pilots(grid, gains, self.pci, self.dmrs_index)
        return channel.fit(grid, self.sent)

    def decode(self, soft: Samples) -> None:
        """Try the PBCH in a (4, 240) grid of soft symbols.

        DM-RS indices 4 to 7 are the upper four of eight beams, or the four beams of a second
        half-frame (TS 38.211, 7.4.1.4.1). The two scramble differently, so the CRC tells which.
        """
        places = layout(self.pci).pbch
        symbols = soft.take(places)
        for l_max in (self.l_max, 12 - self.l_max) if self.dmrs_index >= 4 else (self.l_max,):
            if mib := pbch.decode(symbols, self.pci, self.dmrs_index % l_max):
                self.mib, self.l_max, self.confirmed = mib, l_max, True
                self.sent = self.grid_of(mib)
                return
        if self.predicted:
            sent = self.grid_of(self.predicted)
            match = np.vdot(sent.take(places), symbols).real
            if match > _AS_PREDICTED * (channel.energy(symbols) / 2) ** 0.5:
                self.sent = sent

    def grid_of(self, mib: pbch.Mib) -> Samples:
        """(4, 240) this beam's SSB when it carries `mib`."""
        sent = pilot_grid(self.pci, self.dmrs_index).copy()
        sent.put(layout(self.pci).pbch, pbch.encode(mib, self.pci, self.ssb_index))
        return sent
