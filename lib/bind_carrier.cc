// The kernel that runs on every symbol of a carrier.
#include "arrays.h"

#include <nrwatch/carrier.h>

#include <pybind11/complex.h>

#include <algorithm>

namespace py = pybind11;
using namespace py::literals;

namespace nrwatch {
namespace {

using Starts = Array<std::int64_t>;

// Calls `work(i, samples)` for each start, once all are seen to leave room for the lag.
template <class Work>
void for_each_start(LaggedSpectra& self, const Array<cf32>& samples, const Starts& starts,
                    Work work) {
  const cf32* in = checked(samples, {-1}, "samples");
  const std::int64_t* at = checked(starts, {-1}, "starts");
  const std::int64_t last = samples.size() - static_cast<std::int64_t>(self.span());
  const py::ssize_t count = starts.size();
  require(std::all_of(at, at + count, [&](std::int64_t n) { return n >= 0 && n <= last; }),
          "a start is out of range");
  const py::gil_scoped_release unlocked;
  const std::lock_guard lock(self.busy);
  for (py::ssize_t i = 0; i < count; ++i) work(i, in + at[i]);
}

Array<cf32> pairs(LaggedSpectra& self, const Array<cf32>& samples, const Starts& starts, float gain,
                  cf32 image) {
  const auto size = static_cast<py::ssize_t>(self.size());
  Array<cf32> out({starts.size(), py::ssize_t{2}, size});
  cf32* rows = out.mutable_data();
  for_each_start(self, samples, starts, [&](py::ssize_t i, const cf32* in) {
    self.pair(in, {gain, image}, rows + 2 * i * size, rows + (2 * i + 1) * size);
  });
  return out;
}

Array<cf32> products(LaggedSpectra& self, const Array<cf32>& samples, const Starts& starts,
                     float gain, cf32 image, std::size_t first, std::size_t count) {
  require(first < self.size() && count > 0 && count <= self.size(), "the bins are out of range");
  Array<cf32> out(starts.size());
  cf32* values = out.mutable_data();
  for_each_start(self, samples, starts, [&](py::ssize_t i, const cf32* in) {
    values[i] = self.product(in, {gain, image}, first, count);
  });
  return out;
}

}  // namespace

void bind_carrier(py::module_& module) {
  py::class_<LaggedSpectra>(module, "LaggedSpectra")
      .def(py::init([](std::size_t size, double lag) {
             require(size >= 4 && size <= 4096, "size is out of range");
             require(lag >= 1 && lag <= 1e6, "lag is out of range");
             return std::make_unique<LaggedSpectra>(size, lag);
           }),
           "size"_a, "lag"_a)
      .def_property_readonly("span", &LaggedSpectra::span)
      .def("pairs", &pairs, "samples"_a.noconvert(), "starts"_a.noconvert(), "gain"_a, "image"_a)
      .def("products", &products, "samples"_a.noconvert(), "starts"_a.noconvert(), "gain"_a,
           "image"_a, "first"_a, "count"_a);
}

}  // namespace nrwatch
