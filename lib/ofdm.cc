#include <nrwatch/ofdm.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>

namespace nrwatch::ofdm {
namespace {

constexpr int half = carriers / 2, taper_size = 128;
constexpr float spike_over_median = 20;

struct Tables {
  Row after_forward, before_inverse;
  Time ramp;
  std::array<float, taper_size> taper;
  Tables() {
    for (int k = 0; k < carriers; ++k) {
      before_inverse[k] = std::polar(1.0, -2 * M_PI * (k - half) * early / fft_size);
      after_forward[k] = std::conj(before_inverse[k]) / float{fft_size};
    }
    for (int n = 0; n < fft_size; ++n)
      ramp[n] = cf32(0, 2 * M_PI * (n - (fft_size - 1) / 2.0) / fft_size);
    for (int n = 0; n < taper_size; ++n)
      taper[n] = 0.5 - 0.5 * std::cos(2 * M_PI * n / (2 * taper_size - 1));
  }
};
const Tables tables;

void transform(Fft& fft, cf32* row) {
  const cf32* bins = fft.run();
  simd::multiply(bins + fft_size - half, &tables.after_forward[0], row, half);
  simd::multiply(bins, &tables.after_forward[half], row + half, half);
}

}  // namespace

void demodulate(const cf32* time, cf32* row) {
  Fft& fft = Fft::shared<fft_size, Fft::forward>();
  std::copy_n(time, fft_size, fft.in());
  transform(fft, row);
}

void offset_slope(const cf32* time, cf32* row) {
  Fft& fft = Fft::shared<fft_size, Fft::forward>();
  simd::multiply(time, tables.ramp.data(), fft.in(), fft_size);
  transform(fft, row);
}

void modulate(const cf32* row, cf32* time) {
  Fft& fft = Fft::shared<fft_size, Fft::backward>();
  simd::multiply(row + half, &tables.before_inverse[half], fft.in(), half);
  std::fill(fft.in() + half, fft.in() + fft_size - half, cf32{});
  simd::multiply(row, &tables.before_inverse[0], fft.in() + fft_size - half, half);
  std::copy_n(fft.run(), fft_size, time);
}

bool without_tones(const cf32* snippet, cf32* calm) {
  Fft& forward = Fft::shared<length, Fft::forward>();
  std::copy_n(snippet, length, forward.in());
  for (int n = 0; n < taper_size; ++n) {
    forward.in()[n] *= tables.taper[n];
    forward.in()[length - 1 - n] *= tables.taper[n];
  }
  const cf32* spectrum = forward.run();
  std::array<float, length> power;
  if (std::isnan(simd::power(spectrum, power.data(), length))) return false;  // NaN has no order
  std::array<float, 127> in_band;
  for (int i = 0; i < 127; ++i) in_band[i] = power[(length + 10 * (i - 63)) % length];
  std::nth_element(in_band.begin(), in_band.begin() + 63, in_band.end());
  const float limit = spike_over_median * in_band[63];
  if (std::count_if(power.begin(), power.end(), [&](float p) { return p > limit; }) == 0)
    return false;

  Fft& inverse = Fft::shared<length, Fft::backward>();
  for (int k = 0; k < length; ++k)
    inverse.in()[k] = spectrum[k] * ((power[k] > limit ? limit / power[k] : 1.0f) / length);
  std::copy_n(inverse.run(), length, calm);
  return true;
}

PrefixPeak prefix_peak(const cf32* snippet) {
  // A tone or a DC spike repeats at every lag. Away from the prefixes, only they do.
  constexpr int away = symbol - 3 * prefix, reach = prefix / 2;
  cf32 steady;
  for (int l = 0; l < symbols - 1; ++l) {
    const cf32* x = snippet + margin + l * symbol + 2 * prefix;
    steady += simd::inner(x, x + fft_size, away) / float{(symbols - 1) * away};
  }
  std::array<cf32, prefix + 2 * reach> lagged{};
  std::array<float, prefix + 2 * reach> energy{};
  for (int l = 0; l < symbols; ++l) {
    const cf32* x = snippet + margin + l * symbol - reach;
    for (std::size_t n = 0; n < lagged.size(); ++n) {
      lagged[n] += std::conj(x[n]) * x[n + fft_size] - steady;
      energy[n] += (std::norm(x[n]) + std::norm(x[n + fft_size])) / 2;
    }
  }
  int best = 0;
  float coherence = 0;
  cf32 best_p;
  for (int t = 0; t <= 2 * reach; ++t) {
    cf32 p;
    float r = 1e-30f;
    for (int n = t; n < t + prefix; ++n) p += lagged[n], r += energy[n];
    if (const float here = std::sqrt(std::norm(p)) / r; here > coherence)
      best = t, coherence = here, best_p = p;
  }
  return {best - reach, coherence, static_cast<float>(std::arg(best_p) / (2 * M_PI))};
}

}  // namespace nrwatch::ofdm
