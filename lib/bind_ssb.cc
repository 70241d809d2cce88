// The kernels that run once for each SSB.
#include "arrays.h"

#include <nrwatch/channel.h>
#include <nrwatch/neighbour.h>
#include <nrwatch/rails.h>
#include <nrwatch/residual.h>
#include <nrwatch/simd.h>
#include <nrwatch/sync.h>
#include <nrwatch/tones.h>

#include <pybind11/complex.h>
#include <pybind11/stl.h>

#include <algorithm>

namespace py = pybind11;
using namespace py::literals;

namespace nrwatch {
namespace {

using namespace ofdm;
using Complex = Array<cf32>;

template <class Work>
auto unlocked(Work work) {
  const py::gil_scoped_release release;
  return work();
}

Complex new_grid() { return Complex({symbols, carriers}); }

const cf32* grid_of(const Complex& grid, const char* name) {
  return checked(grid, {symbols, carriers}, name);
}

CellCodes codes_of(const Complex& sync, const Complex& dmrs, int comb) {
  require(comb >= 0 && comb < 4, "comb must be from 0 to 3");
  return {checked(sync, {2, sync_size}, "sync"), checked(dmrs, {8, 2, 60}, "dmrs"), comb};
}

py::tuple grids(const Complex& snippet) {
  const cf32* in = checked(snippet, {length}, "snippet");
  Complex plain = new_grid(), quiet = new_grid();
  cf32 *first = plain.mutable_data(), *second = quiet.mutable_data();
  const bool tones = unlocked([&] {
    std::array<cf32, length> calm;
    const bool any = without_tones(in, calm.data());
    for (int l = 0; l < symbols; ++l) {
      demodulate(window(in, l), first + l * carriers);
      if (any) demodulate(window(calm.data(), l), second + l * carriers);
    }
    return any;
  });
  return py::make_tuple(plain, tones ? quiet : plain);
}

Complex modulate_rows(const Complex& grid) {
  const cf32* rows = checked(grid, {-1, carriers}, "grid");
  Complex time({grid.shape(0), py::ssize_t{fft_size}});
  for (py::ssize_t l = 0; l < grid.shape(0); ++l)
    modulate(rows + l * carriers, time.mutable_data() + l * fft_size);
  return time;
}

py::tuple find_prefixes(const Complex& snippet) {
  const PrefixPeak peak = prefix_peak(checked(snippet, {length}, "snippet"));
  return py::make_tuple(peak.delay, peak.coherence, peak.cfo);
}

py::tuple find_sync(const Complex& snippet, const Complex& sync, const Complex& dmrs, int comb) {
  const cf32* in = checked(snippet, {length}, "snippet");
  const CellCodes cell = codes_of(sync, dmrs, comb);
  const Sync s = unlocked([&] { return synchronize(in, cell); });
  return py::make_tuple(s.pss, s.sss, s.dmrs, s.delay, s.cfo);
}

std::array<float, 8> score_dmrs(const Complex& grid, const Complex& sync, const Complex& dmrs,
                                int comb, int delay) {
  require(delay >= -max_delay && delay <= max_delay, "delay is out of range");
  return dmrs_scores(grid_of(grid, "grid"), codes_of(sync, dmrs, comb), delay);
}

Array<float> match_sss(const Complex& grid, const Array<float>& x0, const Array<float>& x1) {
  const SssMatcher matcher(copied(x0, {sync_size}, "x0"), copied(x1, {sync_size}, "x1"));
  Array<float> scores(1008);
  match_every_sss(grid_of(grid, "grid"), matcher, scores.mutable_data());
  return scores;
}

std::pair<float, float> screen_grid(const Complex& residual, const Array<float>& contrast) {
  return screen(grid_of(residual, "residual"), checked(contrast, {symbols, carriers}, "contrast"));
}

py::tuple equalize_grid(const Complex& grid, const Complex& pilots, const Complex& wiener) {
  const cf32 *in = grid_of(grid, "grid"), *known = grid_of(pilots, "pilots");
  const cf32* tables = checked(wiener, {3, wiener_rank, carriers}, "wiener");
  Complex channel = new_grid(), soft = new_grid();
  equalize(in, known, tables, channel.mutable_data(), soft.mutable_data());
  return py::make_tuple(channel, soft);
}

Subspace space_of(const Array<float>& bases, const Complex& centre) {
  return {checked(bases, {symbols, -1, carriers}, "bases"),
          static_cast<std::size_t>(bases.shape(1)), checked(centre, {carriers}, "centre")};
}

py::tuple tones_in(const Complex& residual, const std::optional<Complex>& sent,
                   const Array<float>& bases, const Complex& centre) {
  Complex spread = new_grid(), gathered = new_grid();
  const int count =
      find_tones(grid_of(residual, "residual"), sent ? grid_of(*sent, "sent") : nullptr,
                 space_of(bases, centre), spread.mutable_data(), gathered.mutable_data());
  return py::make_tuple(count, spread, gathered);
}

py::tuple fit_grid(const Complex& grid, const Complex& sent, const Array<float>& bases,
                   const Complex& centre) {
  const cf32 *in = grid_of(grid, "grid"), *known = grid_of(sent, "sent");
  const Subspace space = space_of(bases, centre);
  Complex channel = new_grid(), residual = new_grid();
  cf32 *gains = channel.mutable_data(), *rest = residual.mutable_data();
  const float cfo = unlocked([&] { return fit(in, known, space, gains, rest); });
  return py::make_tuple(channel, residual, simd::energy(gains, elements),
                        simd::energy(rest, elements), cfo);
}

py::tuple fit_other(const Complex& grid, const Complex& sent, const Complex& basis, float noise) {
  const cf32 *in = grid_of(grid, "grid"), *known = grid_of(sent, "sent");
  const cf32* rows = checked(basis, {neighbour_rank, carriers}, "basis");
  Complex signal = new_grid();
  const NeighbourFit fitted = fit_neighbour(in, known, rows, noise, signal.mutable_data());
  return py::make_tuple(signal, fitted.power, fitted.parameters);
}

Complex predict_pss(const Complex& channel) {
  Complex out(sync_size);
  expected_pss(grid_of(channel, "channel"), out.mutable_data());
  return out;
}

py::tuple measure(const Complex& residual, const Complex& channel, const Array<float>& whitening,
                  int n_id_2, std::optional<cf32> pss_gain, const Array<float>& masks,
                  const Complex& pss, float pss_dimensions) {
  require(n_id_2 >= 0 && n_id_2 < 3, "n_id_2 must be from 0 to 2");
  const float* share = checked(masks, {2, symbols, carriers}, "masks");
  const ResidualTables tables{share, share + elements, checked(pss, {3, sync_size}, "pss"),
                              pss_dimensions};
  Array<float> planes({6, carriers});
  const ResidualMeasures m =
      measure_residual(grid_of(residual, "residual"), grid_of(channel, "channel"),
                       checked(whitening, {symbols, carriers}, "whitening"), n_id_2, pss_gain,
                       tables, planes.mutable_data());
  Array<double> shape(m.shape.size());
  std::copy(m.shape.begin(), m.shape.end(), shape.mutable_data());
  return py::make_tuple(m.level, planes, m.pss_excess, shape);
}

std::size_t count_extremes(const Complex& samples) {
  const cf32* in = checked(samples, {-1}, "samples");
  return simd::count_extremes(reinterpret_cast<const float*>(in), 2 * samples.size());
}

std::pair<int, int> crowd(const Complex& samples, float near, float far) {
  return crowd_at_rails(checked(samples, {-1}, "samples"), samples.size(), near, far);
}

}  // namespace

void bind_ssb(py::module_& m) {
  const auto exact = [](const char* name) { return py::arg(name).noconvert(); };
  m.def("grids", &grids, exact("snippet"));
  m.def("modulate", &modulate_rows, exact("grid"));
  m.def("prefix_peak", &find_prefixes, exact("snippet"));
  m.def("synchronize", &find_sync, exact("snippet"), exact("sync"), exact("dmrs"), "comb"_a);
  m.def("dmrs_scores", &score_dmrs, exact("grid"), exact("sync"), exact("dmrs"), "comb"_a,
        "delay"_a);
  m.def("match_every_sss", &match_sss, exact("grid"), exact("x0"), exact("x1"));
  m.def("screen", &screen_grid, exact("residual"), exact("contrast"));
  m.def("equalize", &equalize_grid, exact("grid"), exact("pilots"), exact("wiener"));
  m.def("fit", &fit_grid, exact("grid"), exact("sent"), exact("bases"), exact("centre"));
  m.def("fit_neighbour", &fit_other, exact("grid"), exact("sent"), exact("basis"), "noise"_a);
  m.def("crowd_at_rails", &crowd, exact("samples"), "near"_a, "far"_a);
  m.def("find_tones", &tones_in, exact("residual"), exact("sent"), exact("bases"), exact("centre"));
  m.def("expected_pss", &predict_pss, exact("channel"));
  m.def("measure_residual", &measure, exact("residual"), exact("channel"), exact("whitening"),
        "n_id_2"_a, "pss_gain"_a, exact("masks"), exact("pss"), "pss_dimensions"_a);
  m.def("count_extremes", &count_extremes, exact("samples"));
}

}  // namespace nrwatch
