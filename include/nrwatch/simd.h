// Vector loops, each compiled for several instruction sets and chosen at run time.
// Any length and any alignment will do.
#pragma once

#include <nrwatch/fft.h>

#include <cstdint>
#include <string>
#include <vector>

namespace nrwatch::simd {

// out = a * b. `out` may be `a`.
void multiply(const cf32* a, const cf32* b, cf32* out, std::size_t n);

// out = gain * a * b, as separate real and imaginary parts.
void multiply_planar(const cf32* a, const cf32* b, cf32 gain, float* re, float* im, std::size_t n);

// The sum of a * b.
cf32 dot(const cf32* a, const cf32* b, std::size_t n);

// The sum of conj(a) * b.
cf32 inner(const cf32* a, const cf32* b, std::size_t n);

// The sum of |a|^2.
inline float energy(const cf32* a, std::size_t n) { return inner(a, a, n).real(); }

// out = (a - b) / sqrt(2).
void half_difference(const cf32* a, const cf32* b, cf32* out, std::size_t n);

// out += gain * a.
void accumulate(cf32 gain, const cf32* a, cf32* out, std::size_t n);

// out[i] = out[i] * (first + i * step) + a[i].
void ramp_and_add(float first, float step, const cf32* a, cf32* out, std::size_t n);

// Adds `count` rows, each times its gain, to `sum`, and returns the sum of sum * a * b. All are n
// real parts, then n imaginary parts. n is a multiple of 16.
cf32 add_rows_and_dot(const cf32* gains, const float* const* rows, std::size_t count, float* sum,
                      const float* a, const float* b, std::size_t n);

// Projects 240 complex values, in place, onto the span of `rank` orthonormal real rows of 240.
void project(const float* basis, std::size_t rank, float* re, float* im);

// How many values equal the least or the greatest.
std::size_t count_extremes(const float* x, std::size_t n);

// out = |a|^2. Returns the sum.
float power(const cf32* a, float* out, std::size_t n);

// The largest real or imaginary magnitude; infinite if any value is not finite.
float peak(const cf32* a, std::size_t n);

// Writes each index at which |a|^2 > limit, and returns how many there were.
std::size_t above(const cf32* a, const float* limit, std::uint32_t* indices, std::size_t n);

// out[i] = the sum over j < width of x[floor(t) + j] * taps[row(t)][j], where t = first + i * step
// and row(t) = round(frac(t) * phases). `width` is a multiple of 8; `taps` has phases + 1 rows.
void polyphase(const float* re, const float* im, const float* taps, std::size_t phases,
               std::size_t width, double first, double step, cf32* out, std::size_t n);

// The Walsh-Hadamard transform, in place, down each of the 8 columns of a (128, 8) table.
void hadamard(float* table);

// Adds complex Gaussian noise of this deviation: the Box-Muller transform of pairs of random words.
void add_gaussian(const std::uint32_t* words, float deviation, cf32* out, std::size_t n);

// out = exp(2 pi j turns). Whole turns go first, in double precision, so late times stay exact.
void phasor(const double* turns, cf32* out, std::size_t n);

// The instruction sets that this machine can run, best first.
std::vector<std::string> instruction_sets();

// Uses only the named one from now on, or the best for an empty name.
void use_instruction_set(const std::string& name);

}  // namespace nrwatch::simd
