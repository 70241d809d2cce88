"""Stage 3: a sighting in, an observation out. Decodes the PBCH and subtracts the cell's signal."""

from collections import defaultdict
from dataclasses import dataclass

from nrwatch.nr.numerology import SSB_SYMBOLS, default_l_max
from nrwatch.receiver import clipping, health, snippet, tones, truncation
from nrwatch.receiver.channel import FREEDOM, UNDECODED, energy
from nrwatch.receiver.image import Corrected, ImageFilter
from nrwatch.receiver.layer import Layer
from nrwatch.receiver.layers import Separation, separate
from nrwatch.receiver.neighbours import Neighbours
from nrwatch.receiver.types import Observation, Samples, Sighting
from nrwatch.receiver.window import Readable

_LARGEST = 1e30  # amplitude: beyond it, float32 has no room left for sums
_WORTH_REDOING = 0.03  # of the residual, that a new estimate of the image would remove


@dataclass(frozen=True, slots=True)
class _Cut:
    """An SSB taken apart, at about unit size. `scale` restores the input's units."""

    samples: Samples
    scale: float
    grid: Samples
    parts: Separation


class Extractor:
    """Cuts SSBs out of the stream and measures them."""

    def __init__(self, rate_hz: float, frequency_hz: float | None = None) -> None:
        self._rate_hz, self._frequency_hz = rate_hz, frequency_hz
        self._l_max: dict[tuple[int, int], int] = {}  # by spacing and PCI, as decoding showed it
        self._neighbours = Neighbours(rate_hz)
        self._images: dict[float, ImageFilter] = defaultdict(ImageFilter)  # by SSB offset
        self._powers: dict[tuple[float, int, int], float] = {}  # of each beam's last whole SSB

    @property
    def image(self) -> complex:
        """The w for which `y - w * conj(y)` is free of the radio's I/Q image. 0 if none shows.

        It may vary across the band: this is from the carrier that tells it most closely.
        """
        best = min(self._images.values(), key=lambda each: each.variance, default=None)
        return best.image if best else 0j

    def extract(self, window: Readable, sighting: Sighting) -> Observation:
        rate_hz, scs_hz = self._rate_hz, sighting.scs_hz
        clipped, distortion = clipping.measure(window, rate_hz, sighting)
        # A dead radio's constant output is silence, not a tone.
        dead = clipped == 1 or health.has_dropout(window, rate_hz, sighting)
        distortion += 0.0 if dead else 2 * health.rounding_power(window, rate_hz, sighting)
        cut = self._cut(window, sighting, dead)
        full_power = self._truncation(window, sighting, cut)
        if not (clipped or full_power) and self._learn_image(window, sighting, cut):
            cut = self._cut(window, sighting, dead)
        parts, scale = cut.parts, cut.scale
        fit, (own, *others) = parts.fit, parts.layers
        self._neighbours.note(window, sighting, parts.layers)
        self._l_max[scs_hz, own.pci] = own.l_max

        doubt = parts.doubt_power
        if full_power:
            doubt += min(energy(fit.residual) / FREEDOM, full_power)
        elif not own.mib:
            doubt += UNDECODED * fit.signal_power
        doubt = doubt * scale**2 + self._images[sighting.ssb_offset_hz].error_power
        # The fit's own CFO estimate is good to 0.014 subcarriers at 0 dB.
        prior = (sighting.cfo_std_hz / scs_hz) ** 2 * fit.signal_power
        cfo = fit.cfo * prior / (prior + 0.014**2 * fit.noise_power + 1e-30)
        sample = max(round(sighting.sample), 0)
        time_s = sample / rate_hz
        observation = Observation(
            sample=sample,
            time_s=time_s,
            ssb_offset_hz=sighting.ssb_offset_hz,
            cfo_hz=sighting.cfo_hz + cfo * scs_hz,
            scs_hz=scs_hz,
            pci=own.pci,
            ssb_index=own.ssb_index,
            found=sighting.found,
            period_s=sighting.period_s,
            mib=own.mib,
            signal_power=fit.signal_power * scale**2,
            noise_power=(fit.noise_power + parts.neighbour_power) * scale**2,
            samples=cut.samples[snippet.SSB] * scale,
            grid=cut.grid * scale,
            residual=fit.residual * scale,
            channel=fit.channel * scale,
            leakage=None if parts.leakage is None else parts.leakage * scale,
            neighbours=tuple(layer.pci for layer in others if layer.confirmed),
            neighbour_power=parts.neighbour_power * scale**2,
            tone_power=parts.tone_power * scale**2,
            doubt_power=doubt + (distortion if sighting.found else 0.0),
            clipped=clipped,
            false_pss_power=sighting.false_pss_power,
            reported=sighting.reported,
            truncated=full_power > 0,
        )
        return observation.blanked() if observation.blank else observation

    def _snippet(self, window: Readable, sighting: Sighting, side: int) -> tuple[Samples, float]:
        """Without the image, at the SSB's frequency if `side` is 1, or its mirror's if -1."""
        if image := self._images[sighting.ssb_offset_hz].image:
            window = Corrected(window, image)
        frequency_hz = side * (sighting.ssb_offset_hz + sighting.cfo_hz)
        return snippet.cut(window, self._rate_hz, sighting.scs_hz, sighting.sample, frequency_hz)

    def _cut(self, window: Readable, sighting: Sighting, dead: bool) -> _Cut:
        samples, scale = self._snippet(window, sighting, 1)
        if dead or scale > _LARGEST:
            samples, scale = 0 * samples, 0.0
        grid, calm = snippet.grids(samples)
        pci, scs_hz = sighting.pci, sighting.scs_hz
        l_max = self._l_max.get((scs_hz, pci)) or default_l_max(scs_hz, self._frequency_hz)
        own, hints = (
            Layer(pci, sighting.dmrs_index, l_max),
            self._neighbours.hints(window, sighting),
        )
        return _Cut(samples, scale, grid, separate(grid, calm, own, hints))

    def _truncation(self, window: Readable, sighting: Sighting, cut: _Cut) -> float:
        """As `truncation.full_power`."""
        if not cut.scale:
            return 0.0
        own, unit = cut.parts.layers[0], cut.scale**2
        beam = sighting.ssb_offset_hz, own.pci, own.ssb_index
        power = truncation.full_power(cut.parts.alone, own, self._powers.get(beam, 0.0) / unit)
        if power:
            length = int(SSB_SYMBOLS * self._rate_hz / sighting.scs_hz)
            if health.is_coarse(window.take(round(sighting.sample), length).real):
                return 0.0  # the converter has rounded the cell's quieter moments away
        if own.mib and not power:
            self._powers[beam] = cut.parts.fit.signal_power * unit
        return power

    def _learn_image(self, window: Readable, sighting: Sighting, cut: _Cut) -> bool:
        """Returns whether the estimate has moved so far that this SSB should be cut again."""
        tracker, fit = self._images[sighting.ssb_offset_hz], cut.parts.fit
        sent = cut.parts.layers[0].sent
        if sent is None or not tracker.due(fit.noise_power * cut.scale**2):
            return False
        samples, scale = self._snippet(window, sighting, -1)
        if not scale < 1e6 * cut.scale:
            return False
        mirror = snippet.grids(samples.conj())[0] * (scale / cut.scale)
        if found := tones.find(mirror, None):  # their images were fitted as tones too
            mirror -= found.spread
        signal, before = fit.channel * sent, tracker.image
        tracker.update(sighting.sample / self._rate_hz, signal, fit.residual, mirror, cut.scale)
        removed = abs(tracker.image - before) ** 2 * energy(mirror)
        return removed > _WORTH_REDOING * energy(fit.residual)
