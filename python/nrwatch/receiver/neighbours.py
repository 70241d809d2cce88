"""What is known of the co-channel cells before an SSB is taken apart."""

from dataclasses import dataclass, field, replace

from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver import sync
from nrwatch.receiver.layer import Layer
from nrwatch.receiver.snippet import FFT_SIZE
from nrwatch.receiver.types import Sighting
from nrwatch.receiver.window import Readable

_REMEMBERED, _SUSPECTED = 25, 2  # SSBs for which a confirmed PCI, or another, is looked for
_FINGERPRINT = 8  # samples


@dataclass(frozen=True, slots=True)
class Hints:
    decoded: list[Layer] = field(default_factory=list)  # in these very samples, for another cell
    likely: list[Layer] = field(default_factory=list)  # the cells that lay on this beam lately


@dataclass(frozen=True, slots=True)
class _Memory:
    """A neighbour as it was last seen, at `sample`."""

    layer: Layer
    sample: float
    life: int  # SSBs


class Neighbours:
    """Remembers each beam's neighbours, and the last SSBs decoded, for the next cell in step."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._memories: dict[tuple[float, int, int], list[_Memory]] = {}  # by beam
        self._last: tuple[Sighting, bytes, list[Layer]] | None = None

    def hints(self, window: Readable, sighting: Sighting) -> Hints:
        likely = [self._expected(m, sighting) for m in self._memories.get(_beam(sighting), ())]
        return Hints(self._decoded(window, sighting), likely)

    def note(self, window: Readable, sighting: Sighting, layers: list[Layer]) -> None:
        """`layers` are the cells that were in this SSB's grid, its own first."""
        seen = {layer.pci for layer in layers}
        memories = [
            _Memory(layer, sighting.sample, _REMEMBERED if layer.confirmed else _SUSPECTED)
            for layer in layers[1:]
        ] + [
            replace(memory, life=memory.life - 1)
            for memory in self._memories.pop(_beam(sighting), ())
            if memory.life > 1 and memory.layer.pci not in seen
        ]
        if memories:
            self._memories[_beam(sighting)] = memories
        self._last = (sighting, _fingerprint(window, sighting), layers) if layers[1:] else None

    def _expected(self, memory: _Memory, sighting: Sighting) -> Layer:
        """From one SSB of a beam to the next, only the frame number changes in its MIB."""
        old = memory.layer
        if mib := old.mib or old.predicted:
            steps = round((sighting.sample - memory.sample) / (HALF_FRAME_S * self._rate_hz))
            frames, half_frame = divmod(mib.half_frame + steps, 2)
            mib = replace(mib, sfn=(mib.sfn + frames) % 1024, half_frame=half_frame)
        return Layer(old.pci, old.dmrs_index, old.l_max, old.delay, predicted=mib)

    def _decoded(self, window: Readable, sighting: Sighting) -> list[Layer]:
        if self._last is None:
            return []
        last, fingerprint, layers = self._last
        shift = round((last.sample - sighting.sample) * FFT_SIZE * last.scs_hz / self._rate_hz)
        if (
            abs(shift) > FFT_SIZE
            or (last.ssb_offset_hz, last.scs_hz) != (sighting.ssb_offset_hz, sighting.scs_hz)
            or last.pci == sighting.pci
            or fingerprint != _fingerprint(window, last)  # a caller may pass another stream
        ):
            return []
        return [
            replace(layer, delay=layer.delay + shift)
            for layer in layers
            if layer.sent is not None and abs(layer.delay + shift) <= sync.MAX_DELAY
        ]


def _beam(sighting: Sighting) -> tuple[float, int, int]:
    return sighting.ssb_offset_hz, sighting.pci, sighting.dmrs_index


def _fingerprint(window: Readable, sighting: Sighting) -> bytes:
    return window.take(round(sighting.sample), _FINGERPRINT).tobytes()
