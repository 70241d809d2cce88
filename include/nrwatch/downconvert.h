// Mixing, filtering and resampling of a short stretch of samples, at any ratio.
#pragma once

#include <nrwatch/fft.h>

#include <vector>

namespace nrwatch {

class Downconverter {
 public:
  // `taps` is (phases + 1) rows of `width`; see simd::polyphase. `step` is inputs per output.
  Downconverter(std::vector<float> taps, std::size_t width, double step);

  // How many input samples `count` outputs may read.
  std::size_t span(std::size_t count) const;

  // Moves `frequency` (cycles per input sample) to zero and resamples from `first`, 0 to 1.
  // The output is near unit size whatever the input's; times the returned scale, it is in the
  // input's units. Input that is not all finite counts as silence: zeros, with scale 0.
  double run(const cf32* in, double first, double frequency, cf32* out, std::size_t count) const;

 private:
  std::vector<float> taps_;
  std::size_t width_;
  double step_;
};

}  // namespace nrwatch
