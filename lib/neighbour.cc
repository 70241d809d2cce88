#include <nrwatch/neighbour.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>

namespace nrwatch {
namespace {

using namespace ofdm;
using Weights = std::array<cf32, neighbour_rank>;

constexpr int later = symbols - 1;  // the symbols after the PSS
constexpr int smoothest = 16;       // rows of the basis, which hold most of any channel's power

Weights analyse(const Row& gains, const cf32* basis, int order) {
  Weights weights{};
  for (int n = 0; n < order; ++n)
    weights[n] = simd::dot(basis + n * carriers, gains.data(), carriers);
  return weights;
}

// Akaike's criterion: a weight is worth fitting if it removes twice the noise that it takes in.
int best_order(const Weights& weights, float noise) {
  int order = 0;
  float gain = 0, best = 0;
  for (int n = 0; n < neighbour_rank; ++n) {
    gain += std::norm(weights[n]) - 2 * noise;
    if (gain > best) best = gain, order = n + 1;
  }
  return order;
}

Row synthesize(const Weights& weights, const cf32* basis, int order) {
  Row gains{};
  for (int n = 0; n < order; ++n)
    simd::accumulate(weights[n], basis + n * carriers, gains.data(), carriers);
  return gains;
}

cf32 phase_of(cf32 value) { return std::polar(1.0f, std::arg(value)); }

// Adds to `signal` what a small CFO spills from each subcarrier into those beside it.
void fit_spill(const cf32* grid, cf32* signal) {
  std::array<cf32, later * carriers> spill;
  for (int l = 0; l < later; ++l) {
    Time time;
    modulate(signal + l * carriers, time.data());
    offset_slope(time.data(), &spill[l * carriers]);
  }
  const cf32 match = simd::inner(spill.data(), grid, spill.size()) -
                     simd::inner(spill.data(), signal, spill.size());
  const float size = simd::energy(spill.data(), spill.size()) + 1e-30f;
  simd::accumulate(match / size, spill.data(), signal, spill.size());
}

}  // namespace

NeighbourFit fit_neighbour(const cf32* grid, const cf32* sent, const cf32* basis, float noise,
                           cf32* signal) {
  Row gains[later];
  Weights rough[later];
  for (int l = 0; l < later; ++l) {
    for (int k = 0, i = (l + 1) * carriers; k < carriers; ++k, ++i)
      gains[l][k] = grid[i] * std::conj(sent[i]);
    rough[l] = analyse(gains[l], basis, smoothest);
  }
  cf32 turns[later];
  for (int l = 0; l < later; ++l)
    turns[l] = phase_of(simd::inner(rough[1].data(), rough[l].data(), smoothest));

  Row mean, slope;
  for (int k = 0; k < carriers; ++k) {
    const cf32 first = gains[0][k] * std::conj(turns[0]), last = gains[2][k] * std::conj(turns[2]);
    const bool gap = sent[2 * carriers + k] == cf32{};  // on each side of the SSS
    mean[k] = gap ? (first + last) / 2.0f : (first + gains[1][k] + last) / 3.0f;
    slope[k] = (last - first) / 2.0f;
  }
  const Weights steady = analyse(mean, basis, neighbour_rank);
  const int order = std::max(best_order(steady, noise / 3), 1);
  const Weights changing = analyse(slope, basis, order);
  const int change_order = best_order(changing, noise / 2);
  mean = synthesize(steady, basis, order);
  slope = synthesize(changing, basis, change_order);

  for (int l = 0; l < symbols; ++l) {
    Row channel = mean;
    simd::accumulate(l - 2.0f, slope.data(), channel.data(), carriers);
    simd::multiply(channel.data(), sent + l * carriers, signal + l * carriers, carriers);
    if (l == 0) continue;
    const cf32 turn = phase_of(simd::inner(signal + l * carriers, grid + l * carriers, carriers));
    for (int k = 0; k < carriers; ++k) signal[l * carriers + k] *= turn;
  }
  fit_spill(grid + carriers, signal + carriers);
  const float power = (simd::energy(steady.data(), order) - order * noise / 3) / carriers;
  return {std::max(power, 0.0f), order + change_order + 2};  // with two phases and the CFO
}

}  // namespace nrwatch
