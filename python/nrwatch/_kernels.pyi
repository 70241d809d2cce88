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
