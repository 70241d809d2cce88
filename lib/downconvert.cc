#include <nrwatch/downconvert.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace nrwatch {

Downconverter::Downconverter(std::vector<float> taps, std::size_t width, double step)
    : taps_(std::move(taps)), width_(width), step_(step) {}

std::size_t Downconverter::span(std::size_t count) const {
  return static_cast<std::size_t>(count * step_) + width_ + 2;
}

double Downconverter::run(const cf32* in, double first, double frequency, cf32* out,
                          std::size_t count) const {
  const std::size_t n = span(count);
  const float peak = simd::peak(in, n);
  if (!std::isnormal(peak)) {
    std::fill_n(out, count, cf32{});
    return 0;
  }
  const double scale = std::ldexp(1.0, std::ilogb(peak));  // a power of two divides exactly

  // The oscillator is one block of phases, turned a little further for each block.
  constexpr std::size_t block = 128;
  std::array<cf32, block> phases;
  const std::complex<double> turn = std::polar(1.0, -2 * M_PI * frequency);
  std::complex<double> block_turn = 1;
  for (cf32& phase : phases) {
    phase = cf32(block_turn);
    block_turn *= turn;
  }
  thread_local std::vector<float> re, im;
  re.resize(n);
  im.resize(n);
  std::complex<double> gain = 1 / scale;
  for (std::size_t i = 0; i < n; i += block, gain *= block_turn)
    simd::multiply_planar(in + i, phases.data(), cf32(gain), &re[i], &im[i],
                          std::min(block, n - i));

  const std::size_t rows = taps_.size() / width_;
  simd::polyphase(re.data(), im.data(), taps_.data(), rows - 1, width_, first, step_, out, count);
  return scale;
}

}  // namespace nrwatch
