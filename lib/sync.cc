#include <nrwatch/simd.h>
#include <nrwatch/sync.h>

#include <algorithm>
#include <cmath>

namespace nrwatch {
namespace {

using namespace ofdm;

// The phase that undoes `delay` samples on a subcarrier.
cf32 advance(int carrier, int delay) {
  static const auto turns = [] {
    Time table;
    for (int n = 0; n < fft_size; ++n) table[n] = std::polar(1.0, 2 * M_PI * n / fft_size);
    return table;
  }();
  return turns[((carrier - carriers / 2) * delay + 32 * fft_size) % fft_size];
}

}  // namespace

std::array<float, 8> dmrs_scores(const cf32* grid, const CellCodes& cell, int delay) {
  std::array<float, 8> scores{};
  for (int side = 0; side < 2; ++side) {
    std::array<cf32, 60> pilots;
    for (int i = 0, k = cell.comb; i < 60; ++i, k += 4)
      pilots[i] = grid[(1 + 2 * side) * carriers + k] * advance(k, delay);
    const float energy = simd::energy(pilots.data(), 60) + 1e-30f;
    for (int index = 0; index < 8; ++index)
      scores[index] +=
          std::norm(simd::inner(cell.dmrs + (2 * index + side) * 60, pilots.data(), 60)) / energy;
  }
  return scores;
}

void match_every_sss(const cf32* grid, const SssMatcher& matcher, float* scores) {
  const cf32* row = grid + 2 * carriers + sync_first;
  const float unit = 1 / (simd::energy(row, sync_size) + 1e-30f);
  constexpr int delays = max_delay;  // the odd ones
  static const auto ramps = [] {
    std::vector<cf32> table;
    for (int i = 0; i < sync_size; ++i)
      for (int delay = 1 - max_delay; delay < max_delay; delay += 2)
        table.push_back(advance(sync_first + i, delay));
    return table;
  }();
  std::vector<cf32> advanced(ramps.size());
  for (int i = 0; i < sync_size; ++i)
    simd::accumulate(row[i], &ramps[i * delays], &advanced[i * delays], delays);
  for (int n_id_2 = 0; n_id_2 < 3; ++n_id_2) {
    const auto matches = matcher.best_of(advanced.data(), delays, n_id_2);
    for (int n_id_1 = 0; n_id_1 < 336; ++n_id_1)
      scores[3 * n_id_1 + n_id_2] = matches[n_id_1] * unit;
  }
}

std::pair<float, float> screen(const cf32* residual, const float* contrast) {
  std::array<float, elements> power;
  const float total = simd::power(residual, power.data(), elements);
  float peak = 0, weighed = 0;
  for (int k = 0; k < carriers; ++k) {
    float column = 0, part = 0;
    for (int i = k; i < elements; i += carriers) column += power[i], part += power[i] * contrast[i];
    peak = std::max(peak, column), weighed += part;
  }
  return {peak * carriers / (total + 1e-30f), weighed};
}

Sync synchronize(const cf32* snippet, const CellCodes& cell) {
  std::array<cf32, length> calm;
  if (without_tones(snippet, calm.data())) snippet = calm.data();
  std::array<cf32, elements> grid;
  for (int l = 0; l < symbols; ++l) demodulate(window(snippet, l), &grid[l * carriers]);

  constexpr int count = 2 * max_delay + 1, below = carriers / 2 - sync_first;
  std::array<cf32, count> lags[2];
  std::array<float, count> scores[2];
  float energy[2];
  Fft& inverse = Fft::shared<fft_size, Fft::backward>();
  for (int s = 0; s < 2; ++s) {
    const cf32 *row = &grid[2 * s * carriers + sync_first], *code = cell.sync + s * sync_size;
    energy[s] = simd::energy(row, sync_size) + 1e-30f;
    std::fill_n(inverse.in(), fft_size, cf32{});
    simd::multiply(row, code, inverse.in() + fft_size - below, below);
    simd::multiply(row + below, code + below, inverse.in(), sync_size - below);
    const cf32* all = inverse.run();
    for (int t = 0; t < count; ++t) {
      lags[s][t] = all[(t - max_delay + fft_size) % fft_size];
      scores[s][t] = std::norm(lags[s][t]) / energy[s];
    }
  }
  // Neighbours and forgers share the PSS, so it may only back up what the SSS says.
  std::array<float, count> profile;
  for (int t = 0; t < count; ++t)
    profile[t] = scores[1][t] + std::min(scores[0][t], 2 * scores[1][t]);
  const int at = std::max_element(profile.begin() + 1, profile.end() - 1) - profile.begin();
  const float bend = 2 * profile[at] - profile[at - 1] - profile[at + 1];
  const float between = bend > 0 ? (profile[at + 1] - profile[at - 1]) / (2 * bend) : 0.0f;

  // An offset turns a symbol's late samples against its early ones.
  float turn = 0;
  for (int s = 0; s < 2; ++s) {
    Row row;
    offset_slope(window(snippet, 2 * s), row.data());
    cf32 slope;
    for (int i = 0, k = sync_first; i < sync_size; ++i, ++k)
      slope += row[k] * cell.sync[s * sync_size + i].real() * advance(k, at - max_delay);
    turn += (slope * std::conj(lags[s][at])).real() / energy[s];
  }
  const float cfo = -3 / (M_PI * M_PI) * turn / (scores[0][at] + scores[1][at] + 1e-9f);
  return {scores[0][at], scores[1][at], dmrs_scores(grid.data(), cell, at - max_delay),
          at - max_delay + std::clamp(between, -0.5f, 0.5f), std::clamp(cfo, -0.5f, 0.5f)};
}

}  // namespace nrwatch
