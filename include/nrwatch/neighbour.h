// The fit of a co-channel cell's SSB, with as few parameters as its channel needs.
#pragma once

#include <nrwatch/ofdm.h>

namespace nrwatch {

constexpr int neighbour_rank = 56;

struct NeighbourFit {
  float power;     // per occupied element
  int parameters;  // complex ones, each of which took one element's worth of noise with it
};

// Fits symbols 1 to 3 of a (4, 240) grid, with all that was `sent` known and of unit power or zero.
// The symbols share one channel, its rate of change and a CFO, and each has a phase of its own.
// `basis` is (56, 240) orthonormal real rows, smoothest first: those are used that stand above
// `noise`, the power per element of everything else. Row 0 of `signal` gets the PSS through the
// same channel, at an arbitrary phase.
NeighbourFit fit_neighbour(const cf32* grid, const cf32* sent, const cf32* basis, float noise,
                           cf32* signal);

}  // namespace nrwatch
