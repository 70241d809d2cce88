// Correlation with every secondary synchronization signal at once (TS 38.211, 7.4.2.3.1).
#pragma once

#include <nrwatch/fft.h>

#include <array>
#include <cstdint>
#include <vector>

namespace nrwatch {

// An SSS is one of three shifts of the m-sequence x0 times one of 112 shifts of x1. The shifts of
// an m-sequence are the rows of a Hadamard matrix, reordered, so one fast transform tries them all.
class SssMatcher {
 public:
  using Scores = std::array<float, 336>;  // |correlation|^2, by N_ID1

  // Both sequences have 127 values, +1 or -1.
  SssMatcher(std::vector<float> x0, const std::vector<float>& x1);

  Scores run(const cf32* carriers, int n_id_2) const;

  // The best score over many sets of 127 carriers, a multiple of four, which lie side by side.
  Scores best_of(const cf32* carriers, std::size_t sets, int n_id_2) const;

 private:
  std::vector<float> x0_;
  std::array<std::uint8_t, 127> state_;  // of x1's register, at each subcarrier
  std::array<std::uint8_t, 112> row_;    // of the Hadamard matrix, for each shift
};

}  // namespace nrwatch
