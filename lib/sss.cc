#include <nrwatch/simd.h>
#include <nrwatch/sss.h>

#include <algorithm>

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

SssMatcher::Scores SssMatcher::best_of(const cf32* carriers, std::size_t sets, int n_id_2) const {
  Scores scores;
  for (int shift = 0; shift < 3; ++shift) {
    const float* x0 = &x0_[5 * n_id_2 + 15 * shift];
    float best[128 * 4] = {};
    for (std::size_t first = 0; first < sets; first += 4) {
      alignas(32) float table[128][8];
      std::fill_n(table[0], 8, 0.0f);  // the one state that a shift register never has
      for (int n = 0; n < 127; ++n) {
        const auto* four = reinterpret_cast<const float*>(carriers + n * sets + first);
        float row[8];
        for (int i = 0; i < 8; ++i) row[i] = four[i] * x0[n];
        std::copy_n(row, 8, table[state_[n]]);
      }
      simd::hadamard(reinterpret_cast<float*>(table));
      float power[128 * 4];
      simd::power(reinterpret_cast<cf32*>(table), power, 128 * 4);
      for (int i = 0; i < 128 * 4; ++i) best[i] = std::max(best[i], power[i]);
    }
    for (int m = 0; m < 112; ++m)
      scores[112 * shift + m] = *std::max_element(best + 4 * row_[m], best + 4 * row_[m] + 4);
  }
  return scores;
}

}  // namespace nrwatch
