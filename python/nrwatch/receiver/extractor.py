"""Stage 3: a sighting in, an observation out. Decodes the PBCH and subtracts the cell's signal."""

from nrwatch.nr.numerology import default_l_max
from nrwatch.receiver import health, snippet
from nrwatch.receiver.layers import Layer, separate
from nrwatch.receiver.types import Observation, Sighting
from nrwatch.receiver.window import Readable

_LARGEST = 1e30  # amplitude: beyond it, float32 has no room left for sums


class Extractor:
    """Cuts SSBs out of the stream and measures them."""

    def __init__(self, rate_hz: float, frequency_hz: float | None = None) -> None:
        self._rate_hz, self._frequency_hz = rate_hz, frequency_hz
        self._l_max: dict[tuple[int, int], int] = {}  # by spacing and PCI, as decoding showed it
        self._neighbours: dict[tuple[int, int], tuple[int, ...]] = {}  # by PCI and DM-RS index

    def extract(self, window: Readable, sighting: Sighting) -> Observation:
        rate_hz, pci, scs_hz = self._rate_hz, sighting.pci, sighting.scs_hz
        frequency_hz = sighting.ssb_offset_hz + sighting.cfo_hz
        samples, scale = snippet.cut(window, rate_hz, scs_hz, sighting.sample, frequency_hz)
        clipped, distortion = health.clipping(window, rate_hz, sighting)
        # A dead radio's constant output is silence, not a tone.
        if clipped == 1 or scale > _LARGEST or health.has_dropout(window, rate_hz, sighting):
            samples, scale = 0 * samples, 0.0
        grid, calm = snippet.grids(samples)

        l_max = self._l_max.get((scs_hz, pci)) or default_l_max(scs_hz, self._frequency_hz)
        own = Layer(pci, sighting.dmrs_index, l_max)
        parts = separate(grid, calm, own, self._neighbours.get((pci, own.dmrs_index), ()))
        if parts.neighbours:
            self._neighbours[pci, own.dmrs_index] = parts.neighbours
        self._l_max[scs_hz, pci] = own.l_max
        fit = parts.fit

        # The fit's own CFO estimate is good to 0.014 subcarriers at 0 dB.
        prior = (sighting.cfo_std_hz / scs_hz) ** 2 * fit.signal_power
        cfo = fit.cfo * prior / (prior + 0.014**2 * fit.noise_power + 1e-30)
        sample = max(round(sighting.sample), 0)
        time_s = sample / rate_hz
        look_aside = sighting.period_s and int(time_s / sighting.period_s) % 4 == 0
        observation = Observation(
            sample=sample,
            time_s=time_s,
            ssb_offset_hz=sighting.ssb_offset_hz,
            cfo_hz=sighting.cfo_hz + cfo * scs_hz,
            scs_hz=scs_hz,
            pci=pci,
            ssb_index=own.ssb_index,
            found=sighting.found,
            period_s=sighting.period_s,
            mib=own.mib,
            signal_power=fit.signal_power * scale**2,
            noise_power=(fit.noise_power + parts.neighbour_power) * scale**2,
            samples=samples[snippet.SSB] * scale,
            grid=grid * scale,
            residual=fit.residual * scale,
            channel=fit.channel * scale,
            leakage=None if parts.leakage is None else parts.leakage * scale,
            neighbours=parts.neighbours,
            neighbour_power=parts.neighbour_power * scale**2,
            tone_power=parts.tone_power * scale**2,
            doubt_power=parts.doubt_power * scale**2 + (distortion if sighting.found else 0.0),
            clipped=clipped,
            aside_power=health.aside_power(window, rate_hz, sighting) if look_aside else None,
            false_pss_power=sighting.false_pss_power,
        )
        return observation.blanked() if observation.blank else observation
