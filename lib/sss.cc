#include <nrwatch/simd.h>
#include <nrwatch/sss.h>

namespace nrwatch {

SssMatcher::SssMatcher(std::vector<float> x0, const std::vector<float>& x1)
    : x0_(std::move(x0)), state_{}, row_{} {
  x0_.resize(2 * 127);
  for (int n = 0; n < 127; ++n) {
    x0_[127 + n] = x0_[n];
    for (int bit = 0; bit < 7; ++bit) state_[n] |= (x1[(n + bit) % 127] < 0) << bit;
  }
  // Each shift is a linear function of the state, so the states with one bit set define it.
  for (int n = 0; n < 127; ++n)
    if ((state_[n] & (state_[n] - 1)) == 0)
      for (int m = 0; m < 112; ++m) row_[m] |= x1[(n + m) % 127] < 0 ? state_[n] : 0;
}

SssMatcher::Scores SssMatcher::run(const cf32* carriers, int n_id_2) const {
  alignas(32) cf32 table[128][4] = {};
  const float* x0 = &x0_[5 * n_id_2];
  for (int n = 0; n < 127; ++n)
    for (int shift = 0; shift < 3; ++shift)
      table[state_[n]][shift] = carriers[n] * x0[n + 15 * shift];
  simd::hadamard(reinterpret_cast<float*>(table));
  Scores scores;
  for (int m = 0; m < 112; ++m)
    for (int shift = 0; shift < 3; ++shift)
      scores[112 * shift + m] = std::norm(table[row_[m]][shift]);
  return scores;
}

}  // namespace nrwatch
