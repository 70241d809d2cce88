#include <nrwatch/residual.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nrwatch {

using namespace ofdm;

void expected_pss(const cf32* channel, cf32* out) {
  const cf32* rows[] = {channel + carriers + sync_first, channel + 2 * carriers + sync_first,
                        channel + 3 * carriers + sync_first};
  // In double, since the channel comes in the input's units.
  std::complex<double> turn;
  for (int l = 0; l < 2; ++l)
    for (int k = 0; k < sync_size; ++k)
      turn += std::conj(std::complex<double>(rows[l][k])) * std::complex<double>(rows[l + 1][k]);
  const double weights[] = {4.0 / 3, 1.0 / 3, -2.0 / 3};
  std::fill_n(out, sync_size, cf32{});
  for (int l = 0; l < 3; ++l)
    simd::accumulate(cf32(weights[l] * std::polar(1.0, -(l + 1) * std::arg(turn))), rows[l], out,
                     sync_size);
}

ResidualMeasures measure_residual(const cf32* residual, const cf32* channel, const float* whitening,
                                  int n_id_2, std::optional<cf32> pss_gain,
                                  const ResidualTables& tables, float* planes) {
  float *grid = planes, *envelope = planes + elements, *delays = envelope + carriers;
  std::array<cf32, elements> white;
  for (int i = 0; i < elements; ++i) white[i] = residual[i] * whitening[i];
  simd::power(white.data(), grid, elements);

  // Sums of power, and of the weights that went into them.
  struct Mean {
    float sum = 0, weight = 0;
    void add(const Mean& other) { sum += other.sum, weight += other.weight; }
    float value() const { return sum / weight; }
  } all, occupied, empty, by_symbol[symbols], blocks[elements / 12];
  for (int b = 0; b < elements / 12; ++b) {
    Mean full, bare;
    for (int i = 12 * b; i < 12 * b + 12; ++i) {
      grid[i] += 1e-12f;
      (tables.occupied[i] ? full : bare).add({grid[i] * tables.share[i], tables.share[i]});
    }
    occupied.add(full), empty.add(bare);
    blocks[b] = full, blocks[b].add(bare);
    by_symbol[12 * b / carriers].add(blocks[b]), all.add(blocks[b]);
  }
  const float level = all.value(), unit = 1 / level;
  for (int i = 0; i < elements; ++i) grid[i] *= unit;

  Fft& to_time = Fft::shared<carriers, Fft::backward>();
  std::array<float, carriers> power;
  for (int l = 0; l < symbols; ++l) {
    std::copy_n(&white[l * carriers], carriers, to_time.in());
    simd::power(to_time.run(), power.data(), carriers);
    for (int n = 0; n < carriers; n += 4)
      envelope[(l * carriers + n) / 4] =
          (power[n] + power[n + 1] + power[n + 2] + power[n + 3]) * (unit / (4 * carriers));
  }

  // A forged PSS that lands on the real one looks like a change of channel, so the fit takes it.
  cf32* forged = &white[sync_first];
  const float usual_mismatch = mismatch_noise * tables.pss_dimensions;
  float mismatch_energy = usual_mismatch;
  if (pss_gain) {
    std::array<cf32, sync_size> mismatch;
    expected_pss(channel, mismatch.data());
    const float gain =
        std::accumulate(whitening + sync_first, whitening + sync_first + sync_size, 0.0f) /
        sync_size;
    for (int k = 0; k < sync_size; ++k) {
      mismatch[k] = (channel[sync_first + k] - *pss_gain * mismatch[k]) * gain;
      forged[k] += mismatch[k] * tables.pss[n_id_2 * sync_size + k] / std::sqrt(mismatch_noise);
    }
    mismatch_energy = simd::energy(mismatch.data(), sync_size) * unit;
  }
  Fft& to_delay = Fft::shared<160, Fft::backward>();  // its last 33 inputs stay zero
  for (int code = 0; code < 3; ++code) {
    simd::multiply(forged, tables.pss + code * sync_size, to_delay.in(), sync_size);
    simd::power(to_delay.run(), power.data(), 160);
    for (int n = 0; n < 80; ++n)
      delays[80 * code + n] = std::max(power[2 * n], power[2 * n + 1]) * (unit / sync_size);
  }

  ResidualMeasures out{level, mismatch_energy - usual_mismatch, {}};
  auto& [uneven_blocks, subcarrier, burst, loudest, contrast, pss_peak, pss_change] = out.shape;
  for (const Mean& block : blocks)
    uneven_blocks += (block.value() * unit - 1) * (block.value() * unit - 1) / (elements / 12);
  for (int k = 0; k < carriers; ++k) {
    const float* g = grid + k;
    subcarrier = std::max(subcarrier, (g[0] + g[carriers] + g[2 * carriers] + g[3 * carriers]) / 4);
    if (k) burst = std::max(burst, (envelope[k - 1] + envelope[k]) / 2);
    pss_peak = std::max(pss_peak, delays[k]);
  }
  for (const Mean& mean : by_symbol) loudest = std::max(loudest, mean.value() * unit);
  contrast = occupied.value() / empty.value();
  pss_change = mismatch_energy / usual_mismatch;
  for (float& value : out.shape) value = std::log(value + 1e-3f);
  return out;
}

}  // namespace nrwatch
