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

// The sum of each tap's rays round each time, as a power series in `unit_s`: (terms, times, taps).
// `rays` is (links, 3, rays, taps): the shift in Hz, the phase in turns at time 0, the amplitude.
// The rays are evaluated only at multiples of `apart_s`, in which none turns over 2 radians.
Array<cf32> sum_rays(const Array<double>& rays, const Array<std::int64_t>& links,
                     const Array<double>& times_s, py::ssize_t terms, double unit_s,
                     double apart_s) {
  constexpr py::ssize_t order = 11;
  const double* all = checked(rays, {-1, 3, -1, -1}, "rays");
  const std::int64_t* link_of = checked(links, {-1}, "links");
  const py::ssize_t count = links.size(), taps = rays.shape(3), size = rays.shape(2) * taps;
  const double* times = checked(times_s, {count}, "times");
  require(terms > 0 && terms <= order && apart_s > 0 && taps > 0, "the series is out of range");
  Array<cf32> out({terms, count, taps});
  cf32* gains = out.mutable_data();
  std::fill_n(gains, out.size(), cf32{});
  std::vector<double> anchors(rays.shape(0), NAN), turns(size);
  std::vector<cf32> series(rays.shape(0) * order * taps), phasors(size), slopes(size);
  for (py::ssize_t n = 0; n < count; ++n) {
    const std::int64_t link = link_of[n];
    require(link >= 0 && link < rays.shape(0), "there is no such link");
    const double anchor = std::round(times[n] / apart_s), *ray = all + link * 3 * size;
    cf32* own = &series[link * order * taps];
    if (anchor != anchors[link]) {
      anchors[link] = anchor;
      for (py::ssize_t r = 0; r < size; ++r) turns[r] = ray[r] * (anchor * apart_s) + ray[size + r];
      simd::phasor(turns.data(), phasors.data(), size);
      for (py::ssize_t r = 0; r < size; ++r) {
        phasors[r] *= static_cast<float>(ray[2 * size + r]);
        slopes[r] = cf32(0, 2 * M_PI * apart_s * ray[r]);
      }
      std::fill_n(own, order * taps, cf32{});
      for (py::ssize_t m = 0; m < order; ++m) {  // row m is the m-th derivative
        for (py::ssize_t r = 0; r < size; r += taps)
          for (py::ssize_t tap = 0; tap < taps; ++tap) own[m * taps + tap] += phasors[r + tap];
        simd::multiply(phasors.data(), slopes.data(), phasors.data(), size);
      }
    }
    float scale = 1, since = times[n] / apart_s - anchor;
    for (py::ssize_t term = 0; term < terms; scale *= unit_s / apart_s / ++term) {
      cf32* __restrict gain = gains + (term * count + n) * taps;
      float weight = scale;
      for (py::ssize_t m = term; m < order; weight *= since / (++m - term))
        for (py::ssize_t tap = 0; tap < taps; ++tap) gain[tap] += weight * own[m * taps + tap];
    }
  }
  return out;
}

// Fills resource blocks: subcarrier k of block b is tables[uses[b], k, picks[b, k] % 64].
Array<cf32> map_points(const Array<std::uint8_t>& picks, const Array<cf32>& tables,
                       const Array<std::uint8_t>& uses) {
  constexpr py::ssize_t width = 12, points = 64;
  const std::uint8_t* use = checked(uses, {-1}, "uses");
  const py::ssize_t blocks = uses.size();
  const std::uint8_t* pick = checked(picks, {blocks, width}, "picks");
  const cf32* table = checked(tables, {-1, width, points}, "tables");
  require(!blocks || *std::max_element(use, use + blocks) < tables.shape(0), "a table is missing");
  Array<cf32> out(blocks * width);
  cf32* grid = out.mutable_data();
  for (py::ssize_t b = 0; b < blocks; ++b, pick += width, grid += width) {
    const cf32* own = table + use[b] * width * points;
    for (py::ssize_t k = 0; k < width; ++k)
      std::memcpy(grid + k, own + k * points + pick[k] % points, sizeof(cf32));
  }
  return out;
}

// Turns out[n] by `knots`, interpolated at (start + n) * step. They are in turns, and go round:
// there are a power of two of them, and then the first again.
void turn(Array<cf32> out, const Array<double>& knots, std::int64_t start, double step) {
  checked(out, {-1}, "out");
  const double* table = checked(knots, {-1}, "knots");
  const std::int64_t period = knots.size() - 1, count = out.size();
  require(period > 0 && !(period & (period - 1)), "the knots must be a power of two, and one more");
  require(step > 0 && step <= 1 && std::abs(static_cast<double>(start)) < 1e18,
          "the position is out of range");
  cf32* samples = out.mutable_data();
  const py::gil_scoped_release unlocked;
  constexpr std::int64_t piece = 512;
  for (std::int64_t first = 0; first < count; first += piece) {
    const int size = static_cast<int>(std::min(piece, count - first));
    const double origin = (start + first) * step, whole = std::floor(origin);
    double turns[piece];
    cf32 phasors[piece];
    for (int n = 0; n < size; ++n) {
      const double at = origin - whole + n * step;
      const int passed = static_cast<int>(at);
      const double* knot = table + ((static_cast<std::int64_t>(whole) + passed) & (period - 1));
      turns[n] = knot[0] + (knot[1] - knot[0]) * (at - passed);
    }
    simd::phasor(turns, phasors, size);
    simd::multiply(samples + first, phasors, samples + first, size);
  }
}

std::unique_ptr<Modulator> make_modulator(std::size_t subcarriers, double period, double lowest,
                                          const Array<double>& delays, std::size_t span,
                                          std::size_t fft_size, double window) {
  require(fft_size <= 1 << 20 && span > 0 && span <= fft_size && subcarriers > 0 &&
              subcarriers <= fft_size - span + 1,
          "a size is out of range");
  require(period >= 1 && period <= span && std::isfinite(lowest), "a frequency is out of range");
  auto taps = copied(delays, {-1}, "delays");
  const auto within = [&](double delay) { return delay >= 0 && delay <= span; };
  require(!taps.empty() && std::all_of(taps.begin(), taps.end(), within),
          "the delays are out of range");
  require(within(window), "the window is out of range");
  return std::make_unique<Modulator>(subcarriers, period, lowest, std::move(taps), span, fft_size,
                                     window);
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
  module.def("sum_rays", &sum_rays, "rays"_a.noconvert(), "links"_a.noconvert(),
             "times_s"_a.noconvert(), "terms"_a, "unit_s"_a, "apart_s"_a);
  module.def("map_points", &map_points, "picks"_a.noconvert(), "tables"_a.noconvert(),
             "uses"_a.noconvert());
  module.def("turn", &turn, "out"_a.noconvert(), "knots"_a.noconvert(), "start"_a, "step"_a);
  py::class_<Modulator>(module, "Modulator")
      .def(py::init(&make_modulator), "subcarriers"_a, "period"_a, "lowest"_a,
           "delays"_a.noconvert(), "span"_a, "fft_size"_a, "window"_a = 0.0)
      .def_property_readonly("tail", &Modulator::tail)
      .def("run", &modulate, "grid"_a.noconvert(), "times"_a.noconvert(), "gains"_a.noconvert());
}

}  // namespace nrwatch
