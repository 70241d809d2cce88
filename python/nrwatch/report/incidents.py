"""An incident as the page shows it, checked and with its pictures as PNGs."""

import base64
import io
from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np
from PIL import Image

from nrwatch.detection import pictures
from nrwatch.io.events import Record
from nrwatch.io.utc import read_utc
from nrwatch.receiver.snippet import FFT_SIZE, SYMBOL
from nrwatch.report.log import optional, quantity

# Darker is always stronger, so that the pictures survive a grey printer.
_STOPS = np.array([(250, 250, 242), (250, 214, 120), (232, 116, 59), (158, 36, 84), (30, 14, 60)])
_COLOURS = np.array(
    [np.interp(np.linspace(0, 4, pictures.LEVELS), range(5), each) for each in _STOPS.T], np.uint8
).T
PALETTE = [f"#{colour.tobytes().hex()}" for colour in _COLOURS]

_KINDS = {
    "barrage": "Barrage noise",
    "partial_band": "Partial-band noise",
    "tone": "Single tone",
    "multi_tone": "Several tones",
    "sweep": "Frequency sweep",
    "pulsed": "Pulsed noise",
    "gated": "Noise timed to the SSB",
    "ofdm": "OFDM signal",
    "false_pss": "False PSS",
    "unknown": "Unclassified",
}


@dataclass(frozen=True, slots=True)
class Figure:
    pci: int
    beam: int
    time_s: float
    ssbs: int
    low_hz: float  # the picture's edges, from the stream's centre
    high_hz: float
    length_s: float  # of the SSB
    low_db: float
    high_db: float
    spectrogram_png: str  # in base64
    grid_png: str


@dataclass(frozen=True, slots=True)
class Phase:
    start_s: float
    end_s: float
    kind: str
    sjr_db: float | None


@dataclass(frozen=True, slots=True)
class Episode:
    """`end_s` is None for an alarm whose incident the log does not hold.

    A log of version 0.2.0 gives no `severity` and no `phases`.
    """

    number: int
    start_s: float
    end_s: float | None
    start_utc: datetime | None
    end_utc: datetime | None
    kind: str
    sjr_db: float | None
    cells: tuple[tuple[int, tuple[int, ...]], ...]  # PCI and beams
    band_hz: tuple[float, float] | None  # from the stream's centre
    centre_hz: float | None
    pbch_ok: bool | None
    figure: Figure | None
    severity: str | None
    phases: tuple[Phase, ...]
    cut_short: bool


def parse_utc(text: str | None) -> datetime | None:
    if text is None:
        return None
    return read_utc(text).astimezone(timezone.utc)


def read_episode(record: Record, number: int, centre_hz: float | None, drawn: bool) -> Episode:
    """From an alarm or an incident. `number` serves if the record has none."""
    closed = record["type"] == "incident"
    low_hz, high_hz = (
        (optional(record["low"]), optional(record["high"])) if closed else (None, None)
    )
    return Episode(
        number=int(record.get("number", number)),
        start_s=quantity(record["start"]),
        end_s=quantity(record["end"]) if closed else None,
        start_utc=parse_utc(record.get("start_utc")),
        end_utc=parse_utc(record.get("end_utc")),
        kind=_kind(record),
        sjr_db=optional(record["sjr_db"]),
        cells=tuple((int(c["pci"]), tuple(map(int, c["beams"]))) for c in record["cells"]),
        band_hz=None if low_hz is None or high_hz is None else (low_hz, high_hz),
        centre_hz=centre_hz,
        pbch_ok=bool(record["pbch_ok"]) if closed and record["cells"] else None,
        figure=_figure(record["pictures"]) if drawn and record.get("pictures") else None,
        severity=str(record["severity"]) if record.get("severity") else None,
        phases=tuple(map(_phase, record.get("phases") or ())),
        cut_short=bool(record.get("cut_short")),
    )


def _kind(record: Record) -> str:
    return _KINDS.get(record["kind"], str(record["kind"]))


def _phase(phase: Record) -> Phase:
    sjr_db = optional(phase["sjr_db"])
    return Phase(quantity(phase["start"]), quantity(phase["end"]), _kind(phase), sjr_db)


def _figure(packed: Record) -> Figure:
    offset_hz, scs_hz = quantity(packed["ssb_offset"]), quantity(packed["scs"])
    return Figure(
        pci=int(packed["pci"]),
        beam=int(packed["ssb_index"]),
        time_s=quantity(packed["time"]),
        ssbs=int(packed["ssbs"]),
        low_hz=offset_hz - 120.5 * scs_hz,
        high_hz=offset_hz + 119.5 * scs_hz,
        length_s=4 * SYMBOL / FFT_SIZE / scs_hz,
        low_db=quantity(packed["low_db"]),
        high_db=quantity(packed["high_db"]),
        spectrogram_png=_png(packed["spectrogram"], pictures.SPECTROGRAM_SHAPE),
        grid_png=_png(packed["grid"], pictures.GRID_SHAPE),
    )


def _png(packed: str, shape: tuple[int, int]) -> str:
    image, file = Image.fromarray(pictures.unpack(packed, shape)), io.BytesIO()
    image.putpalette(_COLOURS.tobytes())
    image.save(file, "PNG", bits=4)
    return base64.b64encode(file.getvalue()).decode()
