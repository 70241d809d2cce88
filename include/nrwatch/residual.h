// The measures of an SSB's residual. python/nrwatch/detection/residual.py says what each means.
#pragma once

#include <nrwatch/ofdm.h>

#include <optional>

namespace nrwatch {

// A straight line through symbols 1 to 3, carried back to symbol 0, gathers this much noise.
constexpr float mismatch_noise = 1 + (16 + 1 + 4) / 9.0f;

// The PSS's 127 channel gains, going by the other three symbols of a (4, 240) channel.
// The carrier turns each symbol by the same unknown step (TS 38.211, 5.4).
void expected_pss(const cf32* channel, cf32* out);

struct ResidualTables {
  const float* share;     // (4, 240) of each element's noise, what the fit leaves
  const float* occupied;  // (4, 240) 1 or 0
  const cf32* pss;        // (3, 127)
  float pss_dimensions;   // of the fit to the PSS symbol
};

struct ResidualMeasures {
  float level;
  float pss_excess;
  std::array<float, 7> shape;
};

// Fills `planes`, (6, 240): the whitened power of each symbol, its envelope, and its correlation
// with each PSS, all over the level. `whitening` is (4, 240).
ResidualMeasures measure_residual(const cf32* residual, const cf32* channel, const float* whitening,
                                  int n_id_2, std::optional<cf32> pss_gain,
                                  const ResidualTables& tables, float* planes);

}  // namespace nrwatch
