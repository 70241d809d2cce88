"""What passes between the receiver's stages, and out of it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.pbch import Mib

Samples = NDArray[np.complex64]


@dataclass(frozen=True, slots=True)
class Sighting:
    """Where an SSB is, or should be. Every field is a plain scalar, so it fits in a stream tag."""

    sample: float  # first sample of the PSS symbol's cyclic prefix, at the input's rate
    ssb_offset_hz: float  # nominal frequency of subcarrier 120, from the stream's centre
    cfo_hz: float
    scs_hz: int
    pci: int
    dmrs_index: int  # i-bar of TS 38.211, 7.4.1.4.1
    found: bool  # false when the position is only predicted
    sample_std: float  # how far to trust `sample`
    cfo_std_hz: float
    period_s: float  # 0 until the SSB has been seen twice
    false_pss_power: float = 0.0  # per element, of a lone PSS on this carrier since the last SSB
    reported: bool = True  # false for the other cells, when the search names one PCI


@dataclass(frozen=True, slots=True)
class CarrierLevels:
    """What the whole carrier held in the SSB's band, over the 20 ms or so before an SSB.

    Powers are per resource element, in the input's units. Interference is what does not repeat
    in the cyclic prefixes of the strongest cell: noise, jammers and cells with other timings.
    """

    floor_power: float  # the interference in the quieter symbols
    mean_interference_power: float  # in all of them
    total_power: float
    unaligned_power: float  # of OFDM with another symbol timing
    unexplained_power: float  # the interference in the downlink's symbols, less that OFDM
    outside_power: float  # the interference in the worst part of the rest of the band


@dataclass(frozen=True, slots=True)
class Cochannel:
    """The other cells on an SSB's carrier, by the power of their strongest recent SSBs."""

    power: float = 0.0
    unaligned_power: float = 0.0  # of those whose symbols are out of step with the strongest cell's
    overlap_power: float = 0.0  # of SSBs that lie partly on this one, and were not subtracted


@dataclass(frozen=True, slots=True)
class Observation:
    """One SSB, cut out and measured. Powers are per resource element, in the input's units."""

    sample: int
    time_s: float
    ssb_offset_hz: float
    cfo_hz: float
    scs_hz: int
    pci: int
    ssb_index: int
    found: bool
    period_s: float
    mib: Mib | None  # None when the PBCH's CRC fails
    signal_power: float  # RSRP, from the three symbols after the PSS
    noise_power: float  # noise and interference, other cells' SSBs included
    samples: Samples  # (1644,) the four symbols with their prefixes, at 384 x scs_hz
    grid: Samples  # (4, 240) as received
    residual: Samples  # (4, 240) the grid less the cell's own signal, and its neighbours'
    channel: Samples  # (4, 240) the gain fitted to each occupied element, 0 at the empty ones
    leakage: Samples | None = None  # (4, 240) of tones, which `residual` has on their own carriers
    neighbours: tuple[int, ...] = ()  # the PCIs of other cells' SSBs that lay on this one
    neighbour_power: float = 0.0
    tone_power: float = 0.0
    doubt_power: float = 0.0  # cancellation error: the most of the residual that is our own making
    clipped: float = 0.0  # the share of the input's I and Q values that were at full scale
    prefix_power: float | None = None  # the interference that does not repeat in its own prefixes
    carrier: CarrierLevels | None = None  # None until a period has been measured
    cochannel: Cochannel = Cochannel()
    centre_hz: float | None = None  # the stream's centre frequency, where that is known
    false_pss_power: float = 0.0
    reported: bool = True  # false for the other cells, when the search names one PCI
    truncated: bool = False  # the cell sent only part of this SSB

    @property
    def blank(self) -> bool:
        """Whether the input was dead or damaged here, so that this says nothing about the air."""
        return self.signal_power == self.noise_power == 0

    def blanked(self) -> "Observation":
        """The same place in the stream, with nothing measured."""
        nothing = np.zeros_like(self.grid)
        return Observation(
            *(self.sample, self.time_s, self.ssb_offset_hz, self.cfo_hz, self.scs_hz, self.pci),
            ssb_index=self.ssb_index,
            found=False,
            period_s=self.period_s,
            mib=None,
            signal_power=0.0,
            noise_power=0.0,
            samples=np.zeros_like(self.samples),
            grid=nothing,
            residual=nothing,
            channel=nothing,
            reported=self.reported,
        )

    @property
    def snr_db(self) -> float:
        """Signal over noise and interference, held within 100 dB of zero so that it is finite."""
        if self.signal_power <= 1e-10 * self.noise_power:
            return -100.0
        return -10 * math.log10(max(self.noise_power / self.signal_power, 1e-10))


@dataclass(frozen=True, slots=True)
class Probe:
    """A window that was cut while no cell had been found. Its PCI means nothing."""

    observation: Observation
