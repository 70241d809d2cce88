#include <nrwatch/fft.h>
#include <nrwatch/simd.h>

#include <dlfcn.h>
#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <new>

namespace nrwatch {
namespace {

// MKL exports FFTW's names too, and takes them over once NumPy has loaded it. It is slower here,
// and would make results depend on the order of imports. So look only in what this module links.
struct Fftw {
  decltype(&fftwf_plan_many_dft) plan;
  decltype(&fftwf_execute) execute;
  decltype(&fftwf_destroy_plan) destroy;

  Fftw() {
    static const char here = 0;
    Dl_info self;
    dladdr(&here, &self);
    void* linked = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    const auto find = [&](auto& function, auto fallback, const char* name) {
      void* found = linked ? dlsym(linked, name) : nullptr;
      function = found ? reinterpret_cast<decltype(fallback)>(found) : fallback;
    };
    find(plan, &fftwf_plan_many_dft, "fftwf_plan_many_dft");
    find(execute, &fftwf_execute, "fftwf_execute");
    find(destroy, &fftwf_destroy_plan, "fftwf_destroy_plan");
    fftwf_make_planner_thread_safe();  // GNU Radio's blocks plan from threads of their own
  }
};

const Fftw& fftw() {
  static const Fftw functions;
  return functions;
}

constexpr std::align_val_t alignment{64};

// `count` transforms. A measured plan would round differently from run to run.
fftwf_plan plan(int size, int count, cf32* in, int in_stride, int in_apart, cf32* out,
                int out_stride, int out_apart, int direction) {
  return fftw().plan(1, &size, count, reinterpret_cast<fftwf_complex*>(in), nullptr, in_stride,
                     in_apart, reinterpret_cast<fftwf_complex*>(out), nullptr, out_stride,
                     out_apart, direction, FFTW_ESTIMATE);
}

}  // namespace

Fft::Fft(std::size_t size, Direction direction) : size_(size) {
  const std::size_t padded = (size + 7) / 8 * 8;
  in_ = static_cast<cf32*>(operator new(2 * padded * sizeof(cf32), alignment));
  out_ = in_ + padded;
  std::fill_n(in_, 2 * padded, cf32{});
  // Unmeasured, FFTW splits a long power of two in a way that thrashes the cache.
  const int parts = size < 8192 || (size & (size - 1)) ? 1 : size == 8192 ? 4 : 8;
  const int part = static_cast<int>(size) / parts;
  first_ = plan(part, parts, in_, parts, 1, out_, 1, part, direction);
  if (parts == 1) return;
  second_ = plan(parts, part, out_, part, 1, out_, part, 1, direction);
  for (int p = 1; p < parts; ++p)
    for (int k = 0; k < part; ++k)
      twiddles_.emplace_back(std::polar(1.0, direction * 2 * M_PI * p * k / size));
}

Fft::~Fft() {
  fftw().destroy(first_);
  if (second_) fftw().destroy(second_);
  operator delete(in_, alignment);
}

const cf32* Fft::run() {
  fftw().execute(first_);
  if (second_) {
    cf32* later = out_ + size_ - twiddles_.size();
    simd::multiply(later, twiddles_.data(), later, twiddles_.size());
    fftw().execute(second_);
  }
  return out_;
}

}  // namespace nrwatch
