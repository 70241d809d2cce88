// An FFTW plan that owns its input and output.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

struct fftwf_plan_s;

namespace nrwatch {

using cf32 = std::complex<float>;

class Fft {
 public:
  enum Direction { forward = -1, backward = +1 };

  Fft(std::size_t size, Direction direction);
  ~Fft();
  Fft(const Fft&) = delete;
  Fft& operator=(const Fft&) = delete;

  // This thread's own plan of a fixed size.
  template <std::size_t size, Direction direction>
  static Fft& shared() {
    thread_local Fft fft(size, direction);
    return fft;
  }

  // The input. From 8192 points up it may be stored out of order: use load() and at().
  cf32* in() { return in_; }
  void load(const cf32* samples);
  cf32& at(std::size_t n) { return in_[(n & (parts_ - 1)) * part_ + (n >> shift_)]; }
  // Unnormalized. Leaves in() as it was. The result lasts until the next call.
  const cf32* run();

 private:
  int shift_;
  std::size_t parts_, part_;  // every parts_-th sample makes one short transform
  cf32* in_;
  cf32* out_;
  fftwf_plan_s* first_;
  fftwf_plan_s* second_ = nullptr;  // with the twiddles, for a transform made in two passes
  std::vector<cf32> twiddles_;
};

}  // namespace nrwatch
