#include <nrwatch/channel.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>

namespace nrwatch {
namespace {

using namespace ofdm;

Row filtered(const cf32* modes, const cf32* filter, const cf32* gains) {
  Row out{};
  for (int m = 0; m < wiener_rank; ++m)
    simd::accumulate(simd::dot(filter + m * carriers, gains, carriers), modes + m * carriers,
                     out.data(), carriers);
  return out;
}

// The nearest channel allowed that carries `sent` to `row`, and the signal that it gives.
void explain(const cf32* row, const cf32* sent, const Subspace& space, int index, cf32* channel,
             cf32* signal) {
  Row undo;
  std::transform(sent, sent + carriers, undo.begin(), [](cf32 x) { return std::conj(x); });
  simd::multiply(undo.data(), space.centre, undo.data(), carriers);
  std::array<float, carriers> re, im;
  simd::multiply_planar(row, undo.data(), 1, re.data(), im.data(), carriers);
  simd::project(space.bases + index * space.rank * carriers, space.rank, re.data(), im.data());
  for (int k = 0; k < carriers; ++k) channel[k] = cf32(re[k], im[k]) * std::conj(space.centre[k]);
  simd::multiply(channel, sent, signal, carriers);
}

}  // namespace

void equalize(const cf32* grid, const cf32* pilots, const cf32* wiener, cf32* channel, cf32* soft) {
  constexpr int table = wiener_rank * carriers;
  std::array<cf32, elements> gains;
  for (int i = 0; i < elements; ++i) gains[i] = grid[i] * std::conj(pilots[i]);
  const Row rough = filtered(wiener, wiener + table, &gains[2 * carriers]);
  cf32 turns[symbols];
  Row aligned{};
  for (int l = 0; l < symbols; ++l) {
    turns[l] =
        std::polar(1.0f, std::arg(simd::inner(rough.data(), &gains[l * carriers], carriers)));
    if (l > 0)
      simd::accumulate(std::conj(turns[l]), &gains[l * carriers], aligned.data(), carriers);
  }
  const Row common = filtered(wiener, wiener + 2 * table, aligned.data());
  for (int l = 0; l < symbols; ++l) {
    const float trust = carriers / std::max(simd::energy(grid + l * carriers, carriers), 1e-18f);
    for (int k = 0, i = l * carriers; k < carriers; ++k, ++i) {
      channel[i] = turns[l] * common[k];
      soft[i] = grid[i] * std::conj(channel[i]) * trust;
    }
  }
}

float fit(const cf32* grid, const cf32* sent, const Subspace& space, cf32* channel,
          cf32* residual) {
  std::array<cf32, elements> spill;
  for (int l = 0, at = 0; l < symbols; ++l, at += carriers) {
    Row signal, unused;
    Time time;
    explain(grid + at, sent + at, space, l, channel + at, signal.data());
    for (int k = 0; k < carriers; ++k) residual[at + k] = grid[at + k] - signal[k];
    modulate(signal.data(), time.data());
    offset_slope(time.data(), &spill[at]);
    explain(&spill[at], sent + at, space, l, unused.data(), signal.data());
    simd::accumulate(-1, signal.data(), &spill[at], carriers);
  }
  const cf32 cfo = simd::inner(spill.data(), residual, elements) /
                   (simd::energy(spill.data(), elements) + 1e-30f);
  simd::accumulate(-cfo, spill.data(), residual, elements);
  return cfo.real();
}

}  // namespace nrwatch
