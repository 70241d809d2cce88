"""Records as text for people."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nrwatch.io.events import Record, jammer_text, outage_text

_HEADINGS = (
    "PCI",
    "SCS kHz",
    "Offset MHz",
    "Beams",
    "Period ms",
    "SSBs",
    "Found",
    "CRC ok",
    "SNR dB",
    "CFO Hz",
    "SSB MHz",
)
_DOUBTS = ("unsure", "jammed")  # each has a column, once the detector has given it
_LATE_S = 1.0  # an alarm that comes so long after the start says when that was


@dataclass
class _Tally:
    """One cell's SSBs so far. The beams and sums cover only those that were found."""

    ssbs: int = 0
    found: int = 0
    decoded: int = 0
    snr_db_sum: float = 0.0
    cfo_hz_sum: float = 0.0
    period_s: float | None = None
    beams: set[int] = field(default_factory=set)
    verdicts: Counter[str | None] = field(default_factory=Counter)

    def columns(self) -> tuple[str, ...]:
        return (
            ",".join(map(str, sorted(self.beams))),
            f"{self.period_s * 1e3:.0f}" if self.period_s else "-",
            str(self.ssbs),
            str(self.found),
            str(self.decoded),
            f"{self.snr_db_sum / self.found:.1f}" if self.found else "-",
            f"{self.cfo_hz_sum / self.found:+.0f}" if self.found else "-",
        )


class CellTable:
    """A row for each cell, in memory that does not grow with the number of SSBs."""

    def __init__(self, frequency_hz: float | None = None) -> None:
        self.frequency_hz = frequency_hz  # the centre, as it is now
        self._cells: dict[tuple[float, float, int, int], _Tally] = defaultdict(_Tally)

    def add(self, ssb: Record) -> None:
        tally = self._cells[self.frequency_hz or 0.0, ssb["ssb_offset"], ssb["scs"], ssb["pci"]]
        tally.ssbs += 1
        tally.verdicts[ssb.get("verdict")] += 1
        tally.decoded += ssb["crc_ok"]
        tally.period_s = ssb["period"] or tally.period_s
        if ssb["found"] and ssb["snr_db"] is not None:
            tally.found += 1
            tally.snr_db_sum += ssb["snr_db"]
            tally.cfo_hz_sum += ssb["cfo"]
            tally.beams.add(ssb["ssb_index"])

    def lines(self) -> list[str]:
        """The table between blank lines, or nothing when there is no cell."""
        doubts = [name for name in _DOUBTS if any(t.verdicts[name] for t in self._cells.values())]
        rows = [
            (
                str(pci),
                str(scs_hz // 1000),
                f"{offset_hz / 1e6:+.3f}",
                *tally.columns(),
                f"{(centre_hz + offset_hz) / 1e6:.3f}" if centre_hz else "-",
                *(str(tally.verdicts[name]) for name in doubts),
            )
            for (centre_hz, offset_hz, scs_hz, pci), tally in sorted(self._cells.items())
        ]
        if not rows:
            return []
        rows.insert(0, (*_HEADINGS, *map(str.capitalize, doubts)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["", *("  ".join(map(str.rjust, row, widths)) for row in rows), ""]


class Verdicts:
    """How many SSBs had each verdict, and each reason."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()

    def add(self, records: Sequence[Record]) -> None:
        self.counts.update(record["verdict"] for record in records if "verdict" in record)
        self.reasons.update(record["reason"] for record in records if record.get("reason"))

    def __str__(self) -> str:
        verdicts, reasons = (
            ", ".join(f"{count} {name}" for name, count in counter.items())
            for counter in (self.counts, self.reasons)
        )
        return f"{verdicts}; raised and let off: {reasons}" if reasons else verdicts


def describe_event(record: Record) -> str:
    """One line for any record but an SSB or the summary, and one more for each of many phases."""
    if record["type"] == "gap":
        lost = "" if record["lost"] is None else f", {record['lost'] * 1e3:.1f} ms lost"
        tuned = f" to {record['frequency'] / 1e6:.9g} MHz" if record["cause"] == "retune" else ""
        return f"gap       {record['time']:7.3f} s{'':11}  {record['cause']}{tuned}{lost}"
    if record["type"] == "clipping":
        return f"clipping  {_span(record)}  {record['share']:.1%} of samples: lower the gain"
    if record["type"] == "outage":
        return f"outage    {_span(record)}  {outage_text(record)}"
    pcis = ",".join(str(cell["pci"]) for cell in record["cells"])
    hit = f"PCI {pcis}" if pcis else "no cell found"
    jammer = f"{record['severity']}: {jammer_text(record)}, {hit}"
    if record["type"] in ("alarm", "update"):
        late = record["type"] == "alarm" and record["time"] - record["start"] > _LATE_S
        began = f", began at {record['start']:.3f} s" if late else ""
        return f"{record['type']:10}{record['time']:7.3f} s{'':11}  {jammer}{began}"
    line = f"incident  {_span(record)}  {jammer}"
    if pcis:
        line += ", PBCH still decodes" if record["pbch_ok"] else ", PBCH lost"
    if record["cut_short"]:
        line += ", still on when watching ended"
    phases = record["phases"] if len(record["phases"]) > 1 else []
    return "\n".join([line, *(f"  phase   {_span(each)}  {jammer_text(each)}" for each in phases)])


def describe_summary(summary: Record, verdicts: Verdicts) -> str:
    text = _count(summary["ssbs"], "SSB")
    if verdicts.counts:
        text += f" ({verdicts})"
    # "0 incidents" would say clear of what nobody judged.
    if summary["incidents"] or set(verdicts.counts) - {"learning"}:
        text += f", {_count(summary['incidents'], 'incident')}"
    if summary["drops"]:
        text += f", {_count(summary['drops'], 'gap')}"
    return f"{text} in {summary['duration']:.4g} s of signal, at {summary['speed']:.3g}x real time."


def _span(record: Record) -> str:
    return f"{record['start']:7.3f} to {record['end']:7.3f} s"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
