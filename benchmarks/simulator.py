"""The simulator's speed in CPU time, as given in docs/simulator.md."""

import time

from nrwatch.sim import Cell, Channel, Scene, Simulation

CHANNELS = {
    "none": None,
    "TDL-A, 100 ns, 5 Hz": Channel("TDL-A", 100e-9, 5),
    "TDL-C, 300 ns, 300 Hz": Channel("TDL-C", 300e-9, 300),
}


def simulation(rate_hz: float, channel: Channel | None) -> Simulation:
    return Simulation(Scene(rate_hz, 632.55e6, (Cell(channel=channel),), clock_ppm=20))


def times_real_time(channel: Channel | None) -> float:
    """One whole second at 15.36 Msps."""
    chunks = simulation(15.36e6, channel).chunks(15_360_000)
    began = time.process_time()
    for _ in chunks:
        pass
    return 1 / (time.process_time() - began)


def ms_per_ssb(channel: Channel | None) -> float:
    """Only the 0.4 ms round each SSB, at 3.84 Msps."""
    sparse = simulation(3.84e6, channel)
    ssbs = sparse.ssbs(0, 10 * 3_840_000)
    began = time.process_time()
    for ssb in ssbs:
        sparse.render(round(ssb.sample) - 200, 1536)
    return 1e3 * (time.process_time() - began) / len(ssbs)


if __name__ == "__main__":
    for name, channel in CHANNELS.items():
        print(
            f"{name}: {times_real_time(channel):.2f} x real time, {ms_per_ssb(channel):.2f} ms/SSB"
        )
