#include <nrwatch/simd.h>
#include <nrwatch/tones.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace nrwatch {
namespace {

using namespace ofdm;
using Grid = std::array<cf32, elements>;

constexpr std::size_t most = 10;
constexpr float over_median = 8;  // noise reaches about 3.5
constexpr int steps = 31, near = 4;

// A tone's frequency: a subcarrier, and one of the steps from 0.6 below it to 0.6 above.
struct Place {
  int carrier, step;
  double fraction() const { return 0.04 * (step - steps / 2); }
};

// What a unit tone gives on a subcarrier that lies `apart` below it.
std::complex<double> leakage(double apart) {
  const double size =
      apart ? std::sin(M_PI * apart) / (fft_size * std::sin(M_PI * apart / fft_size)) : 1;
  return size * std::polar(1.0, 2 * M_PI * apart * ((fft_size - 1) / 2.0 - early) / fft_size);
}

// A tone's 240 subcarriers, or their slope, which takes up the error in its frequency.
const cf32* shape(Place place, bool slope) {
  constexpr int width = 2 * carriers;
  static const auto table = [] {
    std::vector<cf32> rows;
    for (int step = 0; step < steps; ++step)
      for (const bool sloped : {false, true})
        for (int k = 0; k < width; ++k) {
          const double apart = Place{0, step}.fraction() + carriers - k;
          rows.emplace_back(sloped ? 25.0 * (leakage(apart + 0.01) - leakage(apart - 0.01))
                                   : leakage(apart));
        }
    return rows;
  }();
  return &table[(2 * place.step + slope) * width + carriers - place.carrier];
}

// The strongest peak, if that is a tone.
std::optional<Place> strongest(const Grid& grid) {
  std::array<float, elements> power;
  if (!std::isfinite(simd::power(grid.data(), power.data(), elements))) return {};
  float* columns = power.data();
  for (int i = carriers; i < elements; ++i) columns[i % carriers] += power[i];
  const int at = std::max_element(columns, columns + carriers) - columns;
  const int low = std::max(at - near, 0), count = std::min(at + near + 1, carriers) - low;
  float around = 0;
  for (int k = low; k < low + count; ++k) around += columns[k];
  const float limit = columns[at] / over_median;
  if (std::count_if(columns, columns + carriers, [&](float p) { return p < limit; }) <=
      carriers / 2)
    return {};

  std::optional<Place> best;
  float best_match = 0.45f * around;
  for (int step = 0; step < steps; ++step) {
    float match = 0;
    for (int l = 0; l < symbols; ++l)
      match +=
          std::norm(simd::inner(shape({at, step}, false) + low, &grid[l * carriers + low], count));
    if (match > best_match) best = {at, step}, best_match = match;
  }
  return best;
}

// Least squares in each symbol, by Gram and Schmidt, so that shapes can be added one at a time.
class Fitter {
 public:
  explicit Fitter(const cf32* grid) { std::copy_n(grid, elements, left_.begin()); }

  const Grid& left() const { return left_; }

  void add(const Grid& shape) {
    Column column{shape, {}, {}};
    for (int l = 0; l < symbols; ++l) {
      cf32 *unit = &column.unit[l * carriers], *rest = &left_[l * carriers];
      cf32* parts = column.parts[l];
      for (const Column& earlier : columns_) {
        *parts = simd::inner(&earlier.unit[l * carriers], unit, carriers);
        simd::accumulate(-*parts++, &earlier.unit[l * carriers], unit, carriers);
      }
      const float size = std::sqrt(simd::energy(unit, carriers) + 1e-6f);
      *parts = size;
      for (int k = 0; k < carriers; ++k) unit[k] *= 1 / size;
      column.taken[l] = simd::inner(unit, rest, carriers);
      simd::accumulate(-column.taken[l], unit, rest, carriers);
    }
    columns_.push_back(column);
  }

  // Of each shape, in one symbol.
  std::vector<cf32> gains(int l) const {
    std::vector<cf32> out(columns_.size());
    for (std::size_t i = out.size(); i-- > 0;) {
      cf32 sum = columns_[i].taken[l];
      for (std::size_t j = i + 1; j < out.size(); ++j) sum -= columns_[j].parts[l][i] * out[j];
      out[i] = sum / columns_[i].parts[l][i].real();
    }
    return out;
  }

 private:
  struct Column {
    Grid unit;
    cf32 parts[symbols][2 * most];  // of the shape, along each unit so far
    cf32 taken[symbols];            // from the grid, along this one
  };
  Grid left_;
  std::vector<Column> columns_;
};

}  // namespace

int find_tones(const cf32* grid, const cf32* sent, const Subspace& space, cf32* spread,
               cf32* gathered) {
  Grid rest;
  if (sent) unfitted(grid, sent, space, rest.data());
  Fitter fitter(sent ? rest.data() : grid);
  std::vector<Place> places;
  while (places.size() < most) {
    const auto place = strongest(fitter.left());
    if (!place) break;
    places.push_back(*place);
    for (const bool slope : {false, true}) {
      Grid seen;
      for (int l = 0; l < symbols; ++l)
        std::copy_n(shape(*place, slope), carriers, &seen[l * carriers]);
      if (sent) unfitted(seen.data(), sent, space, seen.data());
      fitter.add(seen);
    }
  }

  std::fill_n(spread, elements, cf32{});
  std::fill_n(gathered, elements, cf32{});
  for (int l = 0; l < symbols; ++l) {
    const std::vector<cf32> gains = fitter.gains(l);
    for (std::size_t n = 0; n < places.size(); ++n) {
      for (const bool slope : {false, true})
        simd::accumulate(gains[2 * n + slope], shape(places[n], slope), spread + l * carriers,
                         carriers);
      const float at = std::clamp(places[n].carrier + places[n].fraction(), 0.0, carriers - 1.0);
      const int below = std::min(static_cast<int>(at), carriers - 2);
      gathered[l * carriers + below] += gains[2 * n] * std::sqrt(below + 1 - at);
      gathered[l * carriers + below + 1] += gains[2 * n] * std::sqrt(at - below);
    }
  }
  return static_cast<int>(places.size());
}

}  // namespace nrwatch
