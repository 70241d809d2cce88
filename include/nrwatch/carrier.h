// Short spectra of a stream and of the same stream one OFDM symbol later. Inside a cyclic prefix
// the two are equal but for a phase, whatever the symbol carries.
#pragma once

#include <nrwatch/fft.h>

#include <cstddef>
#include <mutex>
#include <vector>

namespace nrwatch {

class LaggedSpectra {
 public:
  // Each spectrum has `size` bins, in FFT order. `lag` is in samples, and need not be whole.
  LaggedSpectra(std::size_t size, double lag);

  std::size_t size() const { return size_; }
  std::size_t span() const { return whole_ + size_ + 1; }  // samples read from each start

  // What is transformed is gain * (y - image * conj(y)). White noise of unit power gives bins of
  // unit power.
  struct Correction {
    float gain;
    cf32 image;
  };

  // The spectra at `in` and one lag later.
  void pair(const cf32* in, const Correction& correction, cf32* early, cf32* late);

  // The mean of late * conj(early) over `count` bins from `first`, which wrap round.
  cf32 product(const cf32* in, const Correction& correction, std::size_t first, std::size_t count);

  std::mutex busy;  // to be held round either call

 private:
  const cf32* transform(Fft& fft, const cf32* in, const std::vector<float>& window,
                        const Correction& correction);

  std::size_t size_, whole_;
  std::vector<float> early_window_, late_window_;
  std::vector<cf32> delay_;  // of each bin, by the lag's fraction
  Fft early_, late_;
};

}  // namespace nrwatch
