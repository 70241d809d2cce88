// The simulator's kernels.
#include "arrays.h"

#include <nrwatch/modulator.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace py = pybind11;
using namespace py::literals;

namespace nrwatch {
namespace {

// The start of `bitgen_t`, in NumPy's C interface to its random number generators.
struct BitGenerator {
  void* state;
  std::uint64_t (*next_uint64)(void* state);
};

void add_gaussian(const py::capsule& generator, float deviation, Array<cf32> out) {
  require(PyCapsule_IsValid(generator.ptr(), "BitGenerator"), "that is no generator's capsule");
  const BitGenerator random = *generator.get_pointer<BitGenerator>();
  checked(out, {-1}, "out");
  cf32* samples = out.mutable_data();
  const std::size_t count = out.size();
  const py::gil_scoped_release unlocked;
  constexpr std::size_t piece = 512;
  for (std::size_t first = 0; first < count; first += piece) {
    const std::size_t size = std::min(piece, count - first);
    std::uint32_t halves[2 * piece];
    for (std::size_t n = 0; n < size; ++n) {
      const std::uint64_t word = random.next_uint64(random.state);
      std::memcpy(halves + 2 * n, &word, sizeof word);
    }
    simd::add_gaussian(halves, deviation, samples + first, size);
  }
}

Array<cf32> phasor(const Array<double>& turns) {
  const double* in = checked(turns, {-1}, "turns");
  Array<cf32> out(turns.size());
  simd::phasor(in, out.mutable_data(), turns.size());
  return out;
}

std::unique_ptr<Modulator> make_modulator(std::size_t subcarriers, double period, double lowest,
                                          const Array<double>& delays, std::size_t span,
                                          std::size_t fft_size) {
  require(fft_size <= 1 << 20 && span > 0 && span <= fft_size && subcarriers > 0 &&
              subcarriers <= fft_size - span + 1,
          "a size is out of range");
  require(period >= 1 && period <= span && std::isfinite(lowest), "a frequency is out of range");
  auto taps = copied(delays, {-1}, "delays");
  const auto within = [&](double delay) { return delay >= 0 && delay <= span; };
  require(!taps.empty() && std::all_of(taps.begin(), taps.end(), within),
          "the delays are out of range");
  return std::make_unique<Modulator>(subcarriers, period, lowest, std::move(taps), span, fft_size);
}

Array<cf32> modulate(Modulator& self, const Array<cf32>& grid, const Array<double>& times,
                     const Array<cf32>& gains) {
  const py::ssize_t width = self.subcarriers(), taps = self.taps();
  const cf32* rows = checked(grid, {-1, width}, "grid");
  const py::ssize_t count = grid.shape(0);
  const double* starts = checked(times, {3, count}, "times");
  const double *ends = starts + count, *turns = ends + count;
  const cf32* series = checked(gains, {-1, count, taps}, "gains");
  require(count > 0, "there must be a symbol");
  for (py::ssize_t n = 0; n < count; ++n)
    require(starts[n] >= starts[0] && ends[n] >= starts[n] && ends[n] <= ends[count - 1] &&
                std::ceil(ends[n]) - std::ceil(starts[n]) <= self.span(),
            "a symbol is out of order, or too long");
  const double first = std::ceil(starts[0]), length = std::ceil(ends[count - 1]) - first;
  require(length <= 1 << 26, "the symbols are too far apart");

  Array<cf32> out(static_cast<std::size_t>(length) + self.tail());
  cf32* samples = out.mutable_data();
  std::fill_n(samples, out.size(), cf32{});
  const std::size_t terms = gains.shape(0), stride = count * taps;
  {
    const py::gil_scoped_release unlocked;
    for (py::ssize_t n = 0; n < count; ++n)
      self.add({rows + n * width, starts[n], ends[n], turns[n], series + n * taps, terms, stride},
               samples + static_cast<std::size_t>(std::ceil(starts[n]) - first));
  }
  return out;
}

}  // namespace

void bind_sim(py::module_& module) {
  module.def("add_gaussian", &add_gaussian, "generator"_a, "deviation"_a, "out"_a.noconvert());
  module.def("phasor", &phasor, "turns"_a.noconvert());
  py::class_<Modulator>(module, "Modulator")
      .def(py::init(&make_modulator), "subcarriers"_a, "period"_a, "lowest"_a,
           "delays"_a.noconvert(), "span"_a, "fft_size"_a)
      .def_property_readonly("tail", &Modulator::tail)
      .def("run", &modulate, "grid"_a.noconvert(), "times"_a.noconvert(), "gains"_a.noconvert());
}

}  // namespace nrwatch
