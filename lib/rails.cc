#include <nrwatch/rails.h>

#include <algorithm>
#include <array>

namespace nrwatch {

std::pair<int, int> crowd_at_rails(const cf32* samples, std::size_t count, float near, float far) {
  constexpr std::size_t lanes = 16;  // I in the even ones, so that the loops vectorize
  const float* values = reinterpret_cast<const float*>(samples);
  const std::size_t size = 2 * count / lanes * lanes;
  if (size == 0) return {0, 0};
  std::array<float, lanes> low, high;
  std::copy_n(values, lanes, low.begin());
  high = low;
  for (std::size_t at = 0; at < size; at += lanes) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < lanes; ++i) {
      const float x = values[at + i];
      low[i] = x < low[i] ? x : low[i];
      high[i] = x > high[i] ? x : high[i];
    }
  }
  for (std::size_t i = 2; i < lanes; ++i) {
    low[i % 2] = std::min(low[i % 2], low[i]);
    high[i % 2] = std::max(high[i % 2], high[i]);
  }

  const auto most_within = [&](float share) {
    std::array<float, lanes> floor, ceiling;
    for (std::size_t i = 0; i < lanes; ++i) {
      const float width = share * high[i % 2] - share * low[i % 2];
      floor[i] = low[i % 2] + width, ceiling[i] = high[i % 2] - width;
    }
    std::array<int, lanes> below{}, above{};
    for (std::size_t at = 0; at < size; at += lanes) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < lanes; ++i) {
        below[i] += values[at + i] <= floor[i];
        above[i] += values[at + i] >= ceiling[i];
      }
    }
    for (std::size_t i = 2; i < lanes; ++i) below[i % 2] += below[i], above[i % 2] += above[i];
    return std::max({below[0], below[1], above[0], above[1]});
  };
  return {most_within(near), most_within(far)};
}

}  // namespace nrwatch
