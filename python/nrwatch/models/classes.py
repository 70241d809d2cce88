"""The causes that the supplied model tells apart, by what they leave in one SSB's residual."""

BENIGN = ("clean", "traffic", "impulse")
JAMMERS = (
    *("barrage", "partial_band", "tone", "multi_tone", "sweep"),
    *("pulsed", "gated", "ofdm", "false_pss"),
)
CLASSES = (*BENIGN, *JAMMERS)
