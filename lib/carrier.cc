#include <nrwatch/carrier.h>

#include <algorithm>
#include <cmath>

namespace nrwatch {
namespace {

// Half a sine over `size` samples, moved on by a fraction of one. Each weight is there twice, for
// I and for Q.
std::vector<float> sine_window(std::size_t size, double shift) {
  std::vector<float> window;
  for (std::size_t n = 0; n <= size; ++n) {
    const double phase = std::clamp((n + 0.5 - shift) / size, 0.0, 1.0);
    window.insert(window.end(), 2, std::sqrt(2.0 / size) * std::sin(M_PI * phase));
  }
  return window;
}

}  // namespace

LaggedSpectra::LaggedSpectra(std::size_t size, double lag)
    : size_(size),
      whole_(static_cast<std::size_t>(lag)),
      early_window_(sine_window(size, 0)),
      // Moving the window takes the place of interpolating the samples.
      late_window_(sine_window(size, lag - whole_)),
      early_(size, Fft::forward),
      late_(size, Fft::forward) {
  for (std::size_t k = 0; k < size; ++k) {
    const double turns = static_cast<double>(k) / size - (2 * k >= size);
    delay_.emplace_back(std::polar(1.0, 2 * M_PI * turns * (lag - whole_)));
  }
}

const cf32* LaggedSpectra::transform(Fft& fft, const cf32* in, const std::vector<float>& window,
                                     const Correction& correction) {
  const float* __restrict from = reinterpret_cast<const float*>(in);
  float* __restrict to = reinterpret_cast<float*>(fft.in());
  const float keep_i = correction.gain * (1 - correction.image.real());
  const float keep_q = correction.gain * (1 + correction.image.real());
  const float cross = -correction.gain * correction.image.imag();
  for (std::size_t n = 0; n < 2 * size_; n += 2) {
    to[n] = (keep_i * from[n] + cross * from[n + 1]) * window[n];
    to[n + 1] = (keep_q * from[n + 1] + cross * from[n]) * window[n + 1];
  }
  // The sample past the end has the phase of the first in every bin.
  const std::size_t last = 2 * size_;
  to[0] += (keep_i * from[last] + cross * from[last + 1]) * window[last];
  to[1] += (keep_q * from[last + 1] + cross * from[last]) * window[last];
  return fft.run();
}

void LaggedSpectra::pair(const cf32* in, const Correction& correction, cf32* early, cf32* late) {
  std::copy_n(transform(early_, in, early_window_, correction), size_, early);
  const cf32* bins = transform(late_, in + whole_, late_window_, correction);
  for (std::size_t k = 0; k < size_; ++k) late[k] = bins[k] * delay_[k];
}

cf32 LaggedSpectra::product(const cf32* in, const Correction& correction, std::size_t first,
                            std::size_t count) {
  const cf32* early = transform(early_, in, early_window_, correction);
  const cf32* late = transform(late_, in + whole_, late_window_, correction);
  cf32 sum;
  for (std::size_t i = 0, k = first; i < count; ++i, k = k + 1 < size_ ? k + 1 : 0)
    sum += late[k] * delay_[k] * std::conj(early[k]);
  return sum / static_cast<float>(count);
}

}  // namespace nrwatch
