"""A radio or a network stream, described but not opened."""

import math
from dataclasses import dataclass

from nrwatch.errors import InputError

RADIO_SCHEMES = ("soapy:", "uhd:")
SCHEMES = (*RADIO_SCHEMES, "zmq:", "zmq-pull:")


@dataclass(frozen=True, slots=True)
class LiveSource:
    """`name` is one of `SCHEMES`, then the device's arguments or the sender's address."""

    name: str
    rate_hz: float
    frequency_hz: float | None = None
    gain_db: float | None = None
    antenna: str | None = None
    duration_s: float = math.inf
    tagged: bool = True  # whether a ZeroMQ sender passes tags
    sample_count: None = None

    def __post_init__(self) -> None:
        if not self.name.startswith(SCHEMES):
            raise InputError(f"{self.name}: a live input starts with {', '.join(SCHEMES)}")
        if self.is_radio and not self.frequency_hz:
            raise InputError(f"{self.name}: tune it with --freq, --gscn or --arfcn")
        if not self.is_radio and (self.gain_db is not None or self.antenna):
            raise InputError(f"{self.name}: --gain and --antenna are set at the sender")
        if not math.isfinite(self.gain_db or 0):
            raise InputError(f"the gain can't be {self.gain_db} dB")

    @property
    def scheme(self) -> str:
        return self.name.partition(":")[0]

    @property
    def address(self) -> str:
        return self.name.partition(":")[2]

    @property
    def is_radio(self) -> bool:
        return self.name.startswith(RADIO_SCHEMES)
