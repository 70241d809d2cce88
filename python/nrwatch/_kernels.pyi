from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

class PolarDecoder:
    def __init__(
        self,
        length: int,
        positions: Sequence[int],
        syndromes: Sequence[int],
        sources: Sequence[int],
    ) -> None: ...
    def decode(self, llrs: NDArray[np.float32], list_size: int) -> int | None: ...

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...

class Downconverter:
    def __init__(self, taps: NDArray[np.float32], step: float) -> None: ...
    def span(self, count: int) -> int: ...
    def run(
        self, samples: NDArray[np.complex64], first: float, frequency: float, count: int
    ) -> tuple[NDArray[np.complex64], float]: ...

class LaggedSpectra:
    span: int
    def __init__(self, size: int, lag: float) -> None: ...
    def pairs(
        self, samples: NDArray[np.complex64], starts: NDArray[np.int64], gain: float, image: complex
    ) -> NDArray[np.complex64]: ...
    def products(
        self,
        samples: NDArray[np.complex64],
        starts: NDArray[np.int64],
        gain: float,
        image: complex,
        first: int,
        count: int,
    ) -> NDArray[np.complex64]: ...

class Search:
    block: int
    max_reach: int
    lead: int
    trail: int
    def __init__(
        self,
        fft_size: int,
        matched: NDArray[np.complex64],
        pss: NDArray[np.float32],
        sss_x0: NDArray[np.float32],
        sss_x1: NDArray[np.float32],
        symbol_chips: float,
    ) -> None: ...
    def run(
        self, samples: NDArray[np.complex64], bands: list[tuple[int, int]]
    ) -> list[tuple[float, int, int, float, float]]: ...

_Complex = NDArray[np.complex64]
_Real = NDArray[np.float32]

def grids(snippet: _Complex) -> tuple[_Complex, _Complex]: ...
def modulate(grid: _Complex) -> _Complex: ...
def prefix_peak(snippet: _Complex) -> tuple[int, float, float]: ...
def synchronize(
    snippet: _Complex, sync: _Complex, dmrs: _Complex, comb: int
) -> tuple[float, float, list[float], float, float]: ...
def dmrs_scores(
    grid: _Complex, sync: _Complex, dmrs: _Complex, comb: int, delay: int
) -> list[float]: ...
def match_every_sss(grid: _Complex, x0: _Real, x1: _Real) -> _Real: ...
def screen(residual: _Complex, contrast: _Real) -> tuple[float, float]: ...
def equalize(grid: _Complex, pilots: _Complex, wiener: _Complex) -> tuple[_Complex, _Complex]: ...
def fit(
    grid: _Complex, sent: _Complex, bases: _Real, centre: _Complex
) -> tuple[_Complex, _Complex, float, float, float]: ...
def fit_neighbour(
    grid: _Complex, sent: _Complex, basis: _Complex, noise: float
) -> tuple[_Complex, float, int]: ...
def crowd_at_rails(samples: _Complex, near: float, far: float) -> tuple[int, int]: ...
def find_tones(
    residual: _Complex, sent: _Complex | None, bases: _Real, centre: _Complex
) -> tuple[int, _Complex, _Complex]: ...
def expected_pss(channel: _Complex) -> _Complex: ...
def measure_residual(
    residual: _Complex,
    channel: _Complex,
    whitening: _Real,
    n_id_2: int,
    pss_gain: complex | None,
    masks: _Real,
    pss: _Complex,
    pss_dimensions: float,
) -> tuple[float, _Real, float, NDArray[np.float64]]: ...
def count_extremes(samples: _Complex) -> int: ...
def add_gaussian(generator: object, deviation: float, out: _Complex) -> None: ...
def phasor(turns: NDArray[np.float64]) -> _Complex: ...
def sum_rays(
    rays: NDArray[np.float64],
    links: NDArray[np.int64],
    times_s: NDArray[np.float64],
    terms: int,
    unit_s: float,
    apart_s: float,
) -> _Complex: ...
def map_points(picks: NDArray[np.uint8], tables: _Complex, uses: NDArray[np.uint8]) -> _Complex: ...
def turn(out: _Complex, knots: NDArray[np.float64], start: int, step: float) -> None: ...

class Modulator:
    tail: int
    def __init__(
        self,
        subcarriers: int,
        period: float,
        lowest: float,
        delays: NDArray[np.float64],
        span: int,
        fft_size: int,
        window: float = ...,
    ) -> None: ...
    def run(self, grid: _Complex, times: NDArray[np.float64], gains: _Complex) -> _Complex: ...
