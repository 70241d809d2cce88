// Channel estimates over a (4, 240) grid. python/nrwatch/receiver/channel.py designs the tables.
#pragma once

#include <nrwatch/ofdm.h>

#include <cstddef>

namespace nrwatch {

constexpr int wiener_rank = 32;

// The channel from the SSS and DM-RS, with a phase of its own for each symbol, and the grid times
// its conjugate, weighed so that a symbol hit by a burst counts for less.
// `wiener` is (3, 32, 240): the modes, then the filters for symbol 2 and for symbols 1 to 3.
void equalize(const cf32* grid, const cf32* pilots, const cf32* wiener, cf32* channel, cf32* soft);

struct Subspace {
  const float* bases;  // (4, rank, 240) orthonormal rows, or zero ones
  std::size_t rank;
  const cf32* centre;  // (240) moves the delays allowed to lie evenly round zero
};

// What no channel in the subspace explains of a grid.
void unfitted(const cf32* grid, const cf32* sent, const Subspace& space, cf32* rest);

// Least squares, symbol by symbol, with all that was `sent` known and of unit power or zero.
// What is left of the CFO spills each subcarrier into its neighbours in a known pattern, which is
// fitted too, as are the few echoes that lie outside the subspace. Returns that CFO, in
// subcarriers.
float fit(const cf32* grid, const cf32* sent, const Subspace& space, cf32* channel, cf32* residual);

}  // namespace nrwatch
