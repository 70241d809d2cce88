#include "arrays.h"

#include <nrwatch/downconvert.h>
#include <nrwatch/search.h>
#include <nrwatch/simd.h>

#include <pybind11/stl.h>

#include <cmath>

namespace py = pybind11;
using namespace py::literals;

namespace nrwatch {

void bind_carrier(py::module_& module);
void bind_polar(py::module_& module);
void bind_sim(py::module_& module);
void bind_ssb(py::module_& module);

namespace {

py::ssize_t checked_span(const Downconverter& self, std::size_t count) {
  require(count <= 1 << 16, "count is out of range");
  return static_cast<py::ssize_t>(self.span(count));
}

void bind_downconverter(py::module_& module) {
  py::class_<Downconverter>(module, "Downconverter")
      .def(py::init([](const Array<float>& taps, double step) {
             auto table = copied(taps, {-1, -1}, "taps");
             require(taps.shape(0) > 1 && taps.shape(1) > 0 && taps.shape(1) % 8 == 0,
                     "taps needs two rows or more, a multiple of 8 wide");
             require(step > 0 && step < 1e4, "step is out of range");
             return Downconverter(std::move(table), taps.shape(1), step);
           }),
           "taps"_a.noconvert(), "step"_a)
      .def("span", &checked_span, "count"_a)
      .def(
          "run",
          [](const Downconverter& self, const Array<cf32>& samples, double first, double frequency,
             std::size_t count) {
            require(first >= 0 && first <= 1, "first must be from 0 to 1");
            require(std::isfinite(frequency), "frequency must be finite");
            const cf32* in = checked(samples, {checked_span(self, count)}, "samples");
            Array<cf32> out(count);
            cf32* data = out.mutable_data();
            double scale;
            {
              const py::gil_scoped_release unlocked;
              scale = self.run(in, first, frequency, data, count);
            }
            return py::make_tuple(out, scale);
          },
          "samples"_a.noconvert(), "first"_a, "frequency"_a, "count"_a);
}

void bind_search(py::module_& module) {
  py::class_<Search>(module, "Search")
      .def(
          py::init([](std::size_t fft_size, const Array<cf32>& matched, const Array<float>& pss,
                      const Array<float>& sss_x0, const Array<float>& sss_x1, double symbol_chips) {
            require(fft_size >= 1536 && fft_size <= 1 << 22, "fft_size is out of range");
            require(symbol_chips > 128 && symbol_chips < 160, "symbol_chips is out of range");
            return std::make_unique<Search>(
                fft_size,
                SearchTables{copied(matched, {3, Search::block}, "matched"),
                             copied(pss, {3, 127}, "pss"), copied(sss_x0, {127}, "sss_x0"),
                             copied(sss_x1, {127}, "sss_x1"), symbol_chips});
          }),
          "fft_size"_a, "matched"_a.noconvert(), "pss"_a.noconvert(), "sss_x0"_a.noconvert(),
          "sss_x1"_a.noconvert(), "symbol_chips"_a)
      .def_readonly_static("block", &Search::block)
      .def_readonly_static("max_reach", &Search::max_reach)
      .def_property_readonly("lead", &Search::lead)
      .def_property_readonly("trail", &Search::trail)
      .def(
          "run",
          [](Search& self, const Array<cf32>& samples,
             const std::vector<std::pair<int, int>>& pairs) {
            const cf32* in = checked(samples, {-1}, "samples");
            const std::size_t size = samples.size(), edges = self.lead() + self.trail();
            require(size >= edges, "samples is shorter than lead + trail");
            std::vector<Band> bands;
            for (const auto& [centre, reach] : pairs) {
              require(reach >= 0 && reach <= Search::max_reach, "reach is out of range");
              require(centre > -(1 << 22) && centre < 1 << 22, "a band is out of range");
              bands.push_back({centre, reach});
            }
            const py::gil_scoped_release unlocked;
            std::vector<std::tuple<double, int, int, float, float>> rows;
            for (const Candidate& c : self.run(in, size - edges, bands))
              rows.emplace_back(c.sample, c.bin, c.pci, c.pss, c.sss);
            return rows;
          },
          "samples"_a.noconvert(), "bands"_a);
}

}  // namespace
}  // namespace nrwatch

PYBIND11_MODULE(_kernels, module) {
  module.doc() = "The hot loops. The headers in include/nrwatch give their contracts.";
  module.def("instruction_sets", &nrwatch::simd::instruction_sets);
  module.def("use_instruction_set", &nrwatch::simd::use_instruction_set, "name"_a);
  nrwatch::bind_downconverter(module);
  nrwatch::bind_search(module);
  nrwatch::bind_carrier(module);
  nrwatch::bind_polar(module);
  nrwatch::bind_sim(module);
  nrwatch::bind_ssb(module);
}
