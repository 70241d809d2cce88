// Finds steady tones in the residual of a (4, 240) grid.
#pragma once

#include <nrwatch/channel.h>

namespace nrwatch {

// Returns how many there are, ten at most. Fills two grids: `spread` with the tones as they were
// received, and `gathered` with each one's power on the two subcarriers nearest to it.
// `sent` and `space` are those of the fit that left `residual`. A null `sent` means no such fit.
int find_tones(const cf32* residual, const cf32* sent, const Subspace& space, cf32* spread,
               cf32* gathered);

}  // namespace nrwatch
