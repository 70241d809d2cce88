"""What the sensor was doing when, in memory that does not grow with the length of the run."""

import math
from collections import defaultdict
from collections.abc import Iterator

_BINS = 1024


class Timeline:
    """Seconds of each layer, and the highest score, in bins that double as the run goes on."""

    def __init__(self) -> None:
        self.width_s = 2.0**-9
        self.scores: dict[int, float] = {}
        self._layers: dict[str, list[float]] = defaultdict(lambda: [0.0] * _BINS)

    def add(self, layer: str, start_s: float, end_s: float) -> None:
        if end_s <= (start_s := max(start_s, 0.0)):
            return
        self.reach(end_s)
        bins, width_s = self._layers[layer], self.width_s
        for index in range(int(start_s / width_s), math.ceil(end_s / width_s)):
            bins[index] += min(end_s, (index + 1) * width_s) - max(start_s, index * width_s)

    def add_score(self, time_s: float, score: float) -> None:
        self.reach(time_s)
        index = int(max(time_s, 0.0) / self.width_s)
        self.scores[index] = max(score, self.scores.get(index, score))

    def reach(self, time_s: float) -> None:
        while time_s >= _BINS * self.width_s:
            self.width_s *= 2
            for bins in self._layers.values():
                pairs = [a + b for a, b in zip(bins[::2], bins[1::2], strict=True)]
                bins[:] = pairs + [0.0] * len(pairs)
            by_score = sorted(self.scores.items(), key=lambda each: each[1])
            self.scores = {index // 2: score for index, score in by_score}

    def bins(self, end_s: float) -> Iterator[tuple[float, float, dict[str, float]]]:
        """Each bin's start, its length, and its seconds of each layer.

        "watched", "learning" and "unwatched" add up to the length. Jammed time was watched, even
        with no cell to be seen.
        """
        self.reach(end_s)
        for index in range(math.ceil(end_s / self.width_s)):
            start_s = index * self.width_s
            length_s = min(self.width_s, end_s - start_s)
            spent = defaultdict(float, {name: bins[index] for name, bins in self._layers.items()})
            seeing_s = max(length_s - spent["blind"], min(spent["jammed"], length_s))
            spent["watched"] = min(max(spent["watched"], spent["jammed"]), seeing_s)
            spent["learning"] = min(spent["learning"], seeing_s - spent["watched"])
            spent["unwatched"] = length_s - spent["watched"] - spent["learning"]
            yield start_s, length_s, spent
