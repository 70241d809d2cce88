// Whether a known cell's SSB is in a snippet, and how far off it is in time and frequency.
#pragma once

#include <nrwatch/ofdm.h>
#include <nrwatch/sss.h>

#include <utility>

namespace nrwatch {

constexpr int max_delay = 48;  // snippet samples either way: an eighth of a symbol

struct CellCodes {
  const cf32* sync;  // (2, 127) the PSS and the SSS
  const cf32* dmrs;  // (8, 2, 60) for each index, the DM-RS of symbols 1 and 3
  int comb;          // the first DM-RS subcarrier, 0 to 3
};

// Scores are correlations squared over energy: on noise, each symbol's has mean 1.
struct Sync {
  float pss, sss;
  std::array<float, 8> dmrs;  // symbols 1 and 3 together
  float delay;                // snippet samples
  float cfo;                  // subcarriers
};

// Symbols add as powers, because their phases differ.
Sync synchronize(const cf32* snippet, const CellCodes& cell);

// `grid` is (4, 240); only symbols 1 and 3 are read.
std::array<float, 8> dmrs_scores(const cf32* grid, const CellCodes& cell, int delay);

// For each of the 1008 PCIs, the best score of its SSS in a (4, 240) grid, at any odd delay.
void match_every_sss(const cf32* grid, const SssMatcher& matcher, float* scores);

// What hints that a residual holds more than noise: its strongest subcarrier's power over the
// mean, and the sum of its elements' powers times `contrast`.
std::pair<float, float> screen(const cf32* residual, const float* contrast);

}  // namespace nrwatch
