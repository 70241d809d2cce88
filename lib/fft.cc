#include <nrwatch/fft.h>

#include <fftw3.h>

#include <algorithm>
#include <mutex>
#include <new>

namespace nrwatch {

Fft::Fft(std::size_t size, Direction direction) {
  // GNU Radio's blocks plan from threads of their own, in the same library.
  static std::once_flag once;
  std::call_once(once, fftwf_make_planner_thread_safe);

  const std::size_t padded = (size + 7) / 8 * 8;
  in_ = static_cast<cf32*>(fftwf_malloc(2 * padded * sizeof(cf32)));
  if (!in_) throw std::bad_alloc();
  out_ = in_ + padded;
  std::fill_n(in_, 2 * padded, cf32{});
  // A measured plan would round differently from run to run.
  plan_ = fftwf_plan_dft_1d(static_cast<int>(size), reinterpret_cast<fftwf_complex*>(in_),
                            reinterpret_cast<fftwf_complex*>(out_), direction, FFTW_ESTIMATE);
}

Fft::~Fft() {
  fftwf_destroy_plan(plan_);
  fftwf_free(in_);
}

const cf32* Fft::run() {
  fftwf_execute(plan_);
  return out_;
}

}  // namespace nrwatch
