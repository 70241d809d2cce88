#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace nrwatch::simd {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;

HWY_INLINE void load(const cf32* from, Vec& re, Vec& im) {
  hn::LoadInterleaved2(Tag(), reinterpret_cast<const float*>(from), re, im);
}

HWY_INLINE void load_product(const cf32* a, const cf32* b, Vec& re, Vec& im) {
  Vec ar, ai, br, bi;
  load(a, ar, ai);
  load(b, br, bi);
  re = hn::NegMulAdd(ai, bi, hn::Mul(ar, br));
  im = hn::MulAdd(ai, br, hn::Mul(ar, bi));
}

HWY_INLINE Vec load_power(const cf32* a) {
  Vec re, im;
  load(a, re, im);
  return hn::MulAdd(re, re, hn::Mul(im, im));
}

template <class D>
HWY_INLINE float total(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

HWY_INLINE float norm(cf32 z) { return z.real() * z.real() + z.imag() * z.imag(); }

void Multiply(const cf32* a, const cf32* b, cf32* out, std::size_t n) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag d;
  // Kept interleaved: shuffles inside a pair cost less than splitting and merging.
  const std::size_t pairs = hn::Lanes(d) / 2;
  const Vec sign = hn::OddEven(hn::Set(d, 1.0f), hn::Set(d, -1.0f));
  for (; i + pairs <= n; i += pairs) {
    const Vec x = hn::LoadU(d, reinterpret_cast<const float*>(a + i));
    const Vec y = hn::LoadU(d, reinterpret_cast<const float*>(b + i));
    const Vec cross = hn::Mul(hn::Reverse2(d, x), hn::DupOdd(y));
    hn::StoreU(hn::MulAdd(cross, sign, hn::Mul(x, hn::DupEven(y))), d,
               reinterpret_cast<float*>(out + i));
  }
#endif
  for (; i < n; ++i) out[i] = a[i] * b[i];
}

void MultiplyPlanar(const cf32* a, const cf32* b, cf32 gain, float* re, float* im, std::size_t n) {
  const Tag d;
  const Vec gr = hn::Set(d, gain.real()), gi = hn::Set(d, gain.imag());
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    Vec pr, pi;
    load_product(a + i, b + i, pr, pi);
    hn::StoreU(hn::NegMulAdd(pi, gi, hn::Mul(pr, gr)), d, re + i);
    hn::StoreU(hn::MulAdd(pi, gr, hn::Mul(pr, gi)), d, im + i);
  }
  for (; i < n; ++i) {
    const cf32 product = a[i] * b[i] * gain;
    re[i] = product.real();
    im[i] = product.imag();
  }
}

cf32 Dot(const cf32* a, const cf32* b, std::size_t n) {
  const Tag d;
  Vec sr = hn::Zero(d), si = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    Vec pr, pi;
    load_product(a + i, b + i, pr, pi);
    sr = hn::Add(sr, pr);
    si = hn::Add(si, pi);
  }
  cf32 sum(total(d, sr), total(d, si));
  for (; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

cf32 Inner(const cf32* a, const cf32* b, std::size_t n) {
  const Tag d;
  Vec sr = hn::Zero(d), si = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    Vec ar, ai, br, bi;
    load(a + i, ar, ai);
    load(b + i, br, bi);
    sr = hn::Add(sr, hn::MulAdd(ai, bi, hn::Mul(ar, br)));
    si = hn::Add(si, hn::NegMulAdd(ai, br, hn::Mul(ar, bi)));
  }
  cf32 sum(total(d, sr), total(d, si));
  for (; i < n; ++i) sum += std::conj(a[i]) * b[i];
  return sum;
}

// Plain loops, which the compiler vectorizes for each instruction set.
void HalfDifference(const cf32* a, const cf32* b, cf32* HWY_RESTRICT out, std::size_t n) {
  const float *x = reinterpret_cast<const float*>(a), *y = reinterpret_cast<const float*>(b);
  float* z = reinterpret_cast<float*>(out);
  for (std::size_t i = 0; i < 2 * n; ++i) z[i] = (x[i] - y[i]) * 0.70710678f;
}

void Accumulate(cf32 gain, const cf32* HWY_RESTRICT a, cf32* HWY_RESTRICT out, std::size_t n) {
  const float* x = reinterpret_cast<const float*>(a);
  float* y = reinterpret_cast<float*>(out);
  for (std::size_t i = 0; i < 2 * n; i += 2) {
    y[i] += gain.real() * x[i] - gain.imag() * x[i + 1];
    y[i + 1] += gain.real() * x[i + 1] + gain.imag() * x[i];
  }
}

void RampAndAdd(float first, float step, const cf32* HWY_RESTRICT a, cf32* HWY_RESTRICT out,
                std::size_t n) {
  const float* x = reinterpret_cast<const float*>(a);
  float* y = reinterpret_cast<float*>(out);
  for (int i = 0; i < static_cast<int>(2 * n); ++i) y[i] = y[i] * (first + (i >> 1) * step) + x[i];
}

cf32 AddRowsAndDot(const cf32* gains, const float* const* rows, std::size_t count, float* sum,
                   const float* a, const float* b, std::size_t n) {
  const hn::CappedTag<float, 16> d;
  auto dot_re = hn::Zero(d), dot_im = dot_re;
  for (std::size_t i = 0; i < n; i += hn::Lanes(d)) {
    auto re = hn::LoadU(d, sum + i), im = hn::LoadU(d, sum + n + i);
    auto cross_re = hn::Zero(d), cross_im = cross_re;  // kept apart, to shorten the chain of sums
    for (std::size_t row = 0; row < count; ++row) {
      const auto xr = hn::LoadU(d, rows[row] + i), xi = hn::LoadU(d, rows[row] + n + i);
      const auto gr = hn::Set(d, gains[row].real()), gi = hn::Set(d, gains[row].imag());
      re = hn::MulAdd(gr, xr, re), cross_re = hn::MulAdd(gi, xi, cross_re);
      im = hn::MulAdd(gr, xi, im), cross_im = hn::MulAdd(gi, xr, cross_im);
    }
    re = hn::Sub(re, cross_re), im = hn::Add(im, cross_im);
    hn::StoreU(re, d, sum + i);
    hn::StoreU(im, d, sum + n + i);
    const auto ar = hn::LoadU(d, a + i), ai = hn::LoadU(d, a + n + i);
    const auto br = hn::LoadU(d, b + i), bi = hn::LoadU(d, b + n + i);
    const auto pr = hn::NegMulAdd(ai, bi, hn::Mul(ar, br));
    const auto pi = hn::MulAdd(ai, br, hn::Mul(ar, bi));
    dot_re = hn::Add(dot_re, hn::NegMulAdd(im, pi, hn::Mul(re, pr)));
    dot_im = hn::Add(dot_im, hn::MulAdd(im, pr, hn::Mul(re, pi)));
  }
  return {total(d, dot_re), total(d, dot_im)};
}

void Project(const float* basis, std::size_t rank, float* re, float* im) {
  constexpr std::size_t n = 240;
  const hn::CappedTag<float, 16> d;
  float new_re[n] = {}, new_im[n] = {};
  for (const float* row = basis; row < basis + rank * n; row += n) {
    auto sr = hn::Zero(d), si = sr;
    for (std::size_t i = 0; i < n; i += hn::Lanes(d)) {
      sr = hn::MulAdd(hn::LoadU(d, row + i), hn::LoadU(d, re + i), sr);
      si = hn::MulAdd(hn::LoadU(d, row + i), hn::LoadU(d, im + i), si);
    }
    sr = hn::SumOfLanes(d, sr), si = hn::SumOfLanes(d, si);
    for (std::size_t i = 0; i < n; i += hn::Lanes(d)) {
      hn::StoreU(hn::MulAdd(hn::LoadU(d, row + i), sr, hn::LoadU(d, new_re + i)), d, new_re + i);
      hn::StoreU(hn::MulAdd(hn::LoadU(d, row + i), si, hn::LoadU(d, new_im + i)), d, new_im + i);
    }
  }
  std::copy_n(new_re, n, re);
  std::copy_n(new_im, n, im);
}

std::size_t CountExtremes(const float* x, std::size_t n) {
  const Tag d;
  Vec lows = hn::Set(d, n ? x[0] : 0), highs = lows;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    lows = hn::Min(lows, hn::LoadU(d, x + i));
    highs = hn::Max(highs, hn::LoadU(d, x + i));
  }
  float low = hn::GetLane(hn::MinOfLanes(d, lows)), high = hn::GetLane(hn::MaxOfLanes(d, highs));
  for (; i < n; ++i) low = std::min(low, x[i]), high = std::max(high, x[i]);
  std::uint32_t count = 0;
  for (i = 0; i < n; ++i) count += (x[i] == low) | (x[i] == high);
  return count;
}

float Power(const cf32* a, float* out, std::size_t n) {
  const Tag d;
  Vec sums = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    const Vec p = load_power(a + i);
    hn::StoreU(p, d, out + i);
    sums = hn::Add(sums, p);
  }
  float sum = total(d, sums);
  for (; i < n; ++i) sum += out[i] = norm(a[i]);
  return sum;
}

float Peak(const cf32* a, std::size_t n) {
  // As integers, magnitudes keep their order and NaN sorts above infinity.
  const hn::RebindToSigned<Tag> d;
  const float* x = reinterpret_cast<const float*>(a);
  auto largest = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= 2 * n; i += hn::Lanes(d))
    largest = hn::Max(largest, hn::BitCast(d, hn::Abs(hn::LoadU(Tag(), x + i))));
  float peak = hn::GetLane(hn::BitCast(Tag(), hn::MaxOfLanes(d, largest)));
  for (; i < 2 * n && !std::isnan(peak); ++i) peak = std::max(std::abs(x[i]), peak);
  return std::isnan(peak) ? std::numeric_limits<float>::infinity() : peak;
}

std::size_t Above(const cf32* a, const float* limit, std::uint32_t* indices, std::size_t n) {
  const Tag d;
  std::size_t count = 0;
  for (std::size_t i = 0; i < n; i += hn::Lanes(d)) {
    const std::size_t end = std::min(i + hn::Lanes(d), n);
    if (end - i == hn::Lanes(d) &&
        HWY_LIKELY(hn::AllFalse(d, hn::Gt(load_power(a + i), hn::LoadU(d, limit + i)))))
      continue;
    for (std::size_t j = i; j < end; ++j)
      if (norm(a[j]) > limit[j]) indices[count++] = static_cast<std::uint32_t>(j);
  }
  return count;
}

void Polyphase(const float* re, const float* im, const float* taps, std::size_t phases,
               std::size_t width, double first, double step, cf32* out, std::size_t n) {
  const hn::CappedTag<float, 8> d;
  // 32.32 fixed point: exact to a millionth of a sample over a few thousand outputs.
  const auto stride = static_cast<std::uint64_t>(std::llround(std::ldexp(step, 32)));
  auto t = static_cast<std::uint64_t>(std::llround(std::ldexp(first, 32)));
  for (std::size_t i = 0; i < n; ++i, t += stride) {
    const std::size_t at = t >> 32;
    const float* row = taps + (((t & 0xffffffff) * phases + 0x80000000) >> 32) * width;
    auto sr = hn::Zero(d), si = hn::Zero(d);
    for (std::size_t j = 0; j < width; j += hn::Lanes(d)) {
      const auto tap = hn::LoadU(d, row + j);
      sr = hn::MulAdd(tap, hn::LoadU(d, re + at + j), sr);
      si = hn::MulAdd(tap, hn::LoadU(d, im + at + j), si);
    }
    out[i] = {total(d, sr), total(d, si)};
  }
}

HWY_INLINE void AddGaussianLanes(const std::uint32_t* words, float deviation, float* out) {
  const Tag d;
  const hn::RebindToUnsigned<Tag> du;
  const hn::RebindToSigned<Tag> di;
  hn::Vec<decltype(du)> first, second;
  hn::LoadInterleaved2(du, words, first, second);
  const auto fraction = [&](hn::Vec<decltype(du)> word) HWY_ATTR {
    const Vec whole = hn::ConvertTo(d, hn::BitCast(di, hn::ShiftRight<1>(word)));
    return hn::MulAdd(whole, hn::Set(d, 0x1p-31f), hn::Set(d, 0x1p-32f));
  };
  const Vec power = hn::Abs(hn::Log(d, fraction(first)));
  const Vec radius = hn::Mul(hn::Sqrt(power), hn::Set(d, deviation));
  const Vec angle = hn::Mul(fraction(second), hn::Set(d, 2 * M_PI));
  Vec re, im;
  hn::LoadInterleaved2(d, out, re, im);
  hn::StoreInterleaved2(hn::MulAdd(radius, hn::Cos(d, angle), re),
                        hn::MulAdd(radius, hn::Sin(d, angle), im), d, out);
}

void AddGaussian(const std::uint32_t* words, float deviation, cf32* out, std::size_t n) {
  const std::size_t lanes = hn::Lanes(Tag());
  std::size_t i = 0;
  for (; i + lanes <= n; i += lanes)
    AddGaussianLanes(words + 2 * i, deviation, reinterpret_cast<float*>(out + i));
  // The tail goes through the same arithmetic, so a sample does not depend on its place.
  std::uint32_t last_words[2 * hn::MaxLanes(Tag())] = {};
  cf32 last[hn::MaxLanes(Tag())] = {};
  std::copy(words + 2 * i, words + 2 * n, last_words);
  std::copy(out + i, out + n, last);
  AddGaussianLanes(last_words, deviation, reinterpret_cast<float*>(last));
  std::copy_n(last, n - i, out + i);
}

void Phasor(const double* turns, cf32* out, std::size_t n) {
  const Tag d;
  constexpr std::size_t piece = 2 * hn::MaxLanes(d) > 64 ? 2 * hn::MaxLanes(d) : 64;
  constexpr double rounder = 0x1.8p52;  // leaves a sum no bits for a fraction
  for (std::size_t first = 0; first < n; first += piece) {
    const std::size_t count = std::min(piece, n - first);
    float angles[piece] = {};
    cf32 made[piece];
    for (std::size_t i = 0; i < count; ++i) {
      const double x = turns[first + i];
      angles[i] = static_cast<float>(2 * M_PI * (x - ((x + rounder) - rounder)));
    }
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
      const Vec loaded = hn::LoadU(d, angles + i);
      const Vec angle = hn::IfThenElseZero(hn::Lt(hn::Abs(loaded), hn::Set(d, 4.0f)), loaded);
      hn::StoreInterleaved2(hn::Cos(d, angle), hn::Sin(d, angle), d,
                            reinterpret_cast<float*>(made + i));
    }
    std::copy_n(made, count, out + first);
  }
}

void Hadamard(float* table) {
  const hn::CappedTag<float, 8> d;
  for (std::size_t apart = 8; apart < 1024; apart *= 2)
    for (float* group = table; group < table + 1024; group += 2 * apart)
      for (float* at = group; at < group + apart; at += hn::Lanes(d)) {
        const auto a = hn::LoadU(d, at), b = hn::LoadU(d, at + apart);
        hn::StoreU(hn::Add(a, b), d, at);
        hn::StoreU(hn::Sub(a, b), d, at + apart);
      }
}

}  // namespace HWY_NAMESPACE
}  // namespace nrwatch::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nrwatch::simd {

HWY_EXPORT(Multiply);
HWY_EXPORT(MultiplyPlanar);
HWY_EXPORT(Dot);
HWY_EXPORT(Inner);
HWY_EXPORT(HalfDifference);
HWY_EXPORT(Accumulate);
HWY_EXPORT(RampAndAdd);
HWY_EXPORT(AddRowsAndDot);
HWY_EXPORT(Project);
HWY_EXPORT(CountExtremes);
HWY_EXPORT(Power);
HWY_EXPORT(Peak);
HWY_EXPORT(Above);
HWY_EXPORT(Polyphase);
HWY_EXPORT(AddGaussian);
HWY_EXPORT(Phasor);
HWY_EXPORT(Hadamard);

void multiply(const cf32* a, const cf32* b, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(Multiply)(a, b, out, n);
}

void multiply_planar(const cf32* a, const cf32* b, cf32 gain, float* re, float* im, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(MultiplyPlanar)(a, b, gain, re, im, n);
}

cf32 dot(const cf32* a, const cf32* b, std::size_t n) { return HWY_DYNAMIC_DISPATCH(Dot)(a, b, n); }

cf32 inner(const cf32* a, const cf32* b, std::size_t n) {
  return HWY_DYNAMIC_DISPATCH(Inner)(a, b, n);
}

void half_difference(const cf32* a, const cf32* b, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(HalfDifference)(a, b, out, n);
}

void accumulate(cf32 gain, const cf32* a, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(Accumulate)(gain, a, out, n);
}

void ramp_and_add(float first, float step, const cf32* a, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(RampAndAdd)(first, step, a, out, n);
}

cf32 add_rows_and_dot(const cf32* gains, const float* const* rows, std::size_t count, float* sum,
                      const float* a, const float* b, std::size_t n) {
  return HWY_DYNAMIC_DISPATCH(AddRowsAndDot)(gains, rows, count, sum, a, b, n);
}

void project(const float* basis, std::size_t rank, float* re, float* im) {
  HWY_DYNAMIC_DISPATCH(Project)(basis, rank, re, im);
}

std::size_t count_extremes(const float* x, std::size_t n) {
  return HWY_DYNAMIC_DISPATCH(CountExtremes)(x, n);
}

float power(const cf32* a, float* out, std::size_t n) {
  return HWY_DYNAMIC_DISPATCH(Power)(a, out, n);
}

float peak(const cf32* a, std::size_t n) { return HWY_DYNAMIC_DISPATCH(Peak)(a, n); }

std::size_t above(const cf32* a, const float* limit, std::uint32_t* indices, std::size_t n) {
  return HWY_DYNAMIC_DISPATCH(Above)(a, limit, indices, n);
}

void polyphase(const float* re, const float* im, const float* taps, std::size_t phases,
               std::size_t width, double first, double step, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(Polyphase)(re, im, taps, phases, width, first, step, out, n);
}

void add_gaussian(const std::uint32_t* words, float deviation, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(AddGaussian)(words, deviation, out, n);
}

void phasor(const double* turns, cf32* out, std::size_t n) {
  HWY_DYNAMIC_DISPATCH(Phasor)(turns, out, n);
}

void hadamard(float* table) { HWY_DYNAMIC_DISPATCH(Hadamard)(table); }

namespace {
const std::vector<std::int64_t>& targets() {
  static const auto all = hwy::SupportedAndGeneratedTargets();
  return all;
}
}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto target : targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_instruction_set(const std::string& name) {
  for (const auto target : targets())
    if (name.empty() || name == hwy::TargetName(target))
      return hwy::SetSupportedTargetsForTest(target);
  throw std::invalid_argument("this machine cannot run " + name);
}

}  // namespace nrwatch::simd
#endif
