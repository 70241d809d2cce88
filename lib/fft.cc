#include <nrwatch/fft.h>
#include <nrwatch/simd.h>

#include <dlfcn.h>
#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

// A cache line of each hand at a time, because the hands all map to the same sets of the cache.
template <std::size_t hands>
void deal(const cf32* __restrict from, cf32* __restrict to, std::size_t each) {
  for (std::size_t first = 0; first < each; first += 8)
    for (std::size_t hand = 0; hand < hands; ++hand)
      for (std::size_t n = first; n < first + 8; ++n)
        std::memcpy(to + hand * each + n, from + n * hands + hand, sizeof(cf32));
}

}  // namespace

// Unmeasured, FFTW splits a long power of two in a way that thrashes the cache.
Fft::Fft(std::size_t size, Direction direction)
    : shift_(size < 8192 || (size & (size - 1)) ? 0
             : size == 8192                     ? 2
                                                : 3),
      parts_(1 << shift_),
      part_(size >> shift_) {
  const std::size_t padded = (size + 7) / 8 * 8;
  in_ = static_cast<cf32*>(operator new(2 * padded * sizeof(cf32), alignment));
  out_ = in_ + padded;
  std::fill_n(in_, 2 * padded, cf32{});
  const int parts = static_cast<int>(parts_), part = static_cast<int>(part_);
  first_ = plan(part, parts, in_, 1, part, out_, 1, part, direction);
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

void Fft::load(const cf32* samples) {
  if (parts_ == 4) return deal<4>(samples, in_, part_);
  if (parts_ == 8) return deal<8>(samples, in_, part_);
  std::copy_n(samples, part_, in_);
}

const cf32* Fft::run() {
  fftw().execute(first_);
  if (second_) {
    cf32* later = out_ + part_;
    simd::multiply(later, twiddles_.data(), later, twiddles_.size());
    fftw().execute(second_);
  }
  return out_;
}

}  // namespace nrwatch
