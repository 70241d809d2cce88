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

// Moves what stands out of the residual's delay profile into the channel. Symbol 0 has no say in
// what that is, so a late copy of the PSS alone stays in the residual.
void fit_far_echoes(const cf32* sent, cf32* channel, cf32* residual) {
  constexpr float over_noise = 9;
  const cf32* middle = channel + 2 * carriers + sync_first;
  const float reference = simd::energy(middle, sync_size) + 1e-30f;
  cf32 turns[symbols];
  Fft& to_delay = Fft::shared<carriers, Fft::backward>();
  std::array<float, carriers> count{}, power;
  std::fill_n(to_delay.in(), carriers, cf32{});
  for (int l = 0; l < symbols; ++l) {
    const cf32 gain = simd::inner(middle, channel + l * carriers + sync_first, sync_size);
    const bool boosted = l == 0 && std::abs(gain) > 1.2f * reference;
    turns[l] = std::polar(boosted ? std::sqrt(2.0f) : 1.0f, std::arg(gain));
    for (int k = 0, i = l * carriers; l > 0 && k < carriers; ++k, ++i) {
      to_delay.in()[k] += residual[i] * std::conj(sent[i] * turns[l]);
      count[k] += std::norm(sent[i]);
    }
  }
  const cf32* taps = to_delay.run();
  const float limit = over_noise * simd::power(taps, power.data(), carriers) / carriers;
  if (std::count_if(power.begin(), power.end(), [&](float p) { return p > limit; }) == 0) return;

  // An echo between two taps spills into those beside them.
  Fft& to_carriers = Fft::shared<carriers, Fft::forward>();
  for (int t = 0; t < carriers; ++t) {
    bool near = false;
    for (int step = -3; step <= 3; ++step)
      near |= power[(t + step + carriers) % carriers] > limit * (1 + step * step / 4);
    to_carriers.in()[t] = near ? taps[t] / float{carriers} : cf32{};
  }
  const cf32* echoes = to_carriers.run();
  for (int l = 0; l < symbols; ++l) {
    for (int k = 0, i = l * carriers; k < carriers; ++k, ++i) {
      const cf32 gain = echoes[k] * turns[l] * (std::norm(sent[i]) / std::max(count[k], 1.0f));
      channel[i] += gain;
      residual[i] -= gain * sent[i];
    }
  }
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

void unfitted(const cf32* grid, const cf32* sent, const Subspace& space, cf32* rest) {
  for (int l = 0, at = 0; l < symbols; ++l, at += carriers) {
    Row channel, signal;
    explain(grid + at, sent + at, space, l, channel.data(), signal.data());
    for (int k = 0; k < carriers; ++k) rest[at + k] = grid[at + k] - signal[k];
  }
}

float fit(const cf32* grid, const cf32* sent, const Subspace& space, cf32* channel,
          cf32* residual) {
  std::array<cf32, elements> spill;
  for (int l = 0, at = 0; l < symbols; ++l, at += carriers) {
    Row signal;
    Time time;
    explain(grid + at, sent + at, space, l, channel + at, signal.data());
    for (int k = 0; k < carriers; ++k) residual[at + k] = grid[at + k] - signal[k];
    modulate(signal.data(), time.data());
    offset_slope(time.data(), &spill[at]);
  }
  unfitted(spill.data(), sent, space, spill.data());
  const cf32 cfo = simd::inner(spill.data(), residual, elements) /
                   (simd::energy(spill.data(), elements) + 1e-30f);
  simd::accumulate(-cfo, spill.data(), residual, elements);
  fit_far_echoes(sent, channel, residual);
  return cfo.real();
}

}  // namespace nrwatch
