// A quick look for clipping.
#pragma once

#include <nrwatch/fft.h>

#include <cstddef>
#include <utility>

namespace nrwatch {

// Of the four extremes of I and Q: the most values that lie within `near`, and within `far`, times
// that component's range of one. Up to seven samples at the end are left out.
std::pair<int, int> crowd_at_rails(const cf32* samples, std::size_t count, float near, float far);

}  // namespace nrwatch
