// Finds steady tones in a (4, 240) grid, or in its residual.
#pragma once

#include <nrwatch/channel.h>

namespace nrwatch {

// Returns how many there are, ten at most. Fills two grids: `spread` with the tones as they were
// received, and `gathered` with each one's power on the two subcarriers nearest to it.
// Whatever a channel in `space` makes of `sent` is ignored, unless `sent` is null.
int find_tones(const cf32* grid, const cf32* sent, const Subspace& space, cf32* spread,
               cf32* gathered);

}  // namespace nrwatch
