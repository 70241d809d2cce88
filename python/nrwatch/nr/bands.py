"""Where each FR1 operating band may have an SSB (TS 38.104, table 5.4.3.3-1)."""

from nrwatch.errors import InputError
from nrwatch.nr.raster import gscn_to_hz

Point = tuple[float, int]  # the frequency of SSB subcarrier 120, and the spacing

# By band and spacing in kHz: the first and last GSCN, and the step if it is not 1.
# Left out: shared spectrum (n46, n96, n102) and 3 MHz channels, whose SSBs differ.
# At 15 kHz, n34, n38 and n39 allow only a few listed points, all within these ranges.
_GSCNS: dict[str, dict[int, tuple[int, ...]]] = {
    "n1": {15: (5279, 5419)},
    "n2": {15: (4829, 4969)},
    "n3": {15: (4517, 4693)},
    "n5": {15: (2177, 2230), 30: (2183, 2224)},
    "n7": {15: (6554, 6718)},
    "n8": {15: (2318, 2395)},
    "n12": {15: (1828, 1858)},
    "n13": {15: (1871, 1885)},
    "n14": {15: (1901, 1915)},
    "n18": {15: (2156, 2182)},
    "n20": {15: (1982, 2047)},
    "n24": {15: (3818, 3892), 30: (3824, 3886)},
    "n25": {15: (4829, 4981)},
    "n26": {15: (2153, 2230)},
    "n28": {15: (1901, 2002)},
    "n29": {15: (1798, 1813)},
    "n30": {15: (5879, 5893)},
    "n31": {15: (1161, 1162)},
    "n34": {15: (5030, 5056), 30: (5036, 5050)},
    "n38": {15: (6431, 6544), 30: (6437, 6538)},
    "n39": {15: (4706, 4795), 30: (4712, 4789)},
    "n40": {30: (5762, 5989)},
    "n41": {15: (6246, 6717, 3), 30: (6252, 6714, 3)},
    "n48": {30: (7884, 7982)},
    "n50": {30: (3590, 3781)},
    "n51": {15: (3572, 3574)},
    "n53": {15: (6215, 6232), 30: (6221, 6226)},
    "n54": {15: (4181, 4182)},
    "n65": {15: (5279, 5494)},
    "n66": {15: (5279, 5494), 30: (5285, 5488)},
    "n67": {15: (1850, 1888)},
    "n68": {15: (1888, 1951)},
    "n70": {15: (4993, 5044)},
    "n71": {15: (1547, 1624)},
    "n72": {15: (1157, 1159)},
    "n74": {15: (3692, 3790)},
    "n75": {15: (3584, 3787)},
    "n76": {15: (3572, 3574)},
    "n77": {30: (7711, 8329)},
    "n78": {30: (7711, 8051)},
    "n79": {30: (8475, 8884)},  # the wider channels use only every 16th, from 8480
    "n85": {15: (1826, 1858)},
    "n87": {15: (1055, 1057)},
    "n88": {15: (1061, 1062)},
    "n90": {15: (6245, 6718), 30: (6252, 6714)},  # only 5 MHz channels use 6245 and 6718
    "n91": {15: (3572, 3574)},
    "n92": {15: (3584, 3787)},
    "n93": {15: (3572, 3574)},
    "n94": {15: (3584, 3787)},
    "n100": {15: (2303, 2307)},
    "n101": {15: (4754, 4768), 30: (4760, 4764)},
    "n104": {30: (9882, 10358, 7)},
    "n105": {15: (1535, 1624)},
    "n109": {15: (3584, 3787)},
}


def band_points(band: str) -> tuple[Point, ...]:
    """The synchronization raster of a band such as "n71", lowest first."""
    if band not in _GSCNS:
        raise InputError(f"unknown band {band!r}; try {', '.join(_GSCNS)}")
    return tuple(
        sorted(
            (gscn_to_hz(gscn), scs_khz * 1000)
            for scs_khz, (first, last, *step) in _GSCNS[band].items()
            for gscn in range(first, last + 1, *step)
        )
    )
