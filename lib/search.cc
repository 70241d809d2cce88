#include <nrwatch/search.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>

namespace nrwatch {
namespace {

constexpr int sequence = 127;
constexpr int delay_steps = 32;  // fractional delays per chip
// The gates let noise through about once in 100 ms per band; the caller has the last word.
constexpr float coarse_gate = 7.6f;  // PSS, on the grid of chips
constexpr float score_cap = 17.0f;   // so that a strong PSS or SSS cannot carry a false other half
constexpr float joint_gate = 26.3f;
constexpr float lone_pss = 28.0f, absent_sss = 12.0f;
constexpr std::size_t most_peaks = 48;  // per band and block, which bounds the time on any input
constexpr float spike_over_median = 8.0f;

}  // namespace

Search::Search(std::size_t fft_size, SearchTables tables)
    : fft_size_(fft_size),
      chip_(static_cast<double>(fft_size) / block),
      hop_input_(static_cast<std::size_t>(hop * chip_)),
      tables_(std::move(tables)),
      taper_(static_cast<std::size_t>(guard * chip_)),
      sss_(tables_.sss_x0, tables_.sss_x1),
      offsets_(2 * max_reach + 1),
      delays_(delay_steps + 1),
      forward_(fft_size, Fft::forward),
      inverse_{{block, Fft::backward}, {block, Fft::backward}},
      symbol_fft_(symbol, Fft::forward) {
  for (int n_id_2 = 0; n_id_2 < 3; ++n_id_2)
    std::copy_n(&tables_.matched[n_id_2 * block], block, &matched_[n_id_2][margin]);
  for (std::size_t i = 0; i < taper_.size(); ++i)
    taper_[i] = 0.5 - 0.5 * std::cos(M_PI * (i + 0.5) / taper_.size());
  for (int k = 0; k < symbol; ++k) {
    for (int step = -max_reach; step <= max_reach; ++step)
      offsets_[step + max_reach][k] = std::polar(1.0, -M_PI * step * k / symbol);
    for (int d = 0; d <= delay_steps; ++d)
      delays_[d][k] = std::polar(1.0, 2 * M_PI * k / symbol * (1.0 * d / delay_steps - 0.5));
  }
}

std::size_t Search::lead() const { return static_cast<std::size_t>(std::ceil(guard * chip_)); }

std::size_t Search::trail() const {
  return static_cast<std::size_t>((2 * tables_.symbol_chips + 2) * chip_) + fft_size_;
}

std::size_t Search::block_of(double sample) const {
  return static_cast<std::size_t>(std::max(0.0, sample - lead()) / hop_input_);
}

// Copies a band out of the spectrum at about unit size, and turns its spikes down: a tone is a
// few bins, and would otherwise swamp every correlation. False if there is nothing to search.
bool Search::select(const cf32* spectrum, const Band& band) {
  const auto n = static_cast<std::ptrdiff_t>(fft_size_);
  const std::size_t first = ((band.centre_bin - block / 2) % n + n) % n;
  const std::size_t head = std::min(bins_.size(), fft_size_ - first);
  std::copy_n(spectrum + first, head, bins_.begin());
  std::copy_n(spectrum, bins_.size() - head, bins_.begin() + head);

  const float peak = simd::peak(bins_.data(), bins_.size());
  if (!std::isnormal(peak)) return false;
  const float gain = std::ldexp(1.0f, -std::ilogb(peak));
  for (cf32& bin : bins_) bin *= gain;

  std::array<float, 63> some;
  for (std::size_t i = 0; i < some.size(); ++i) some[i] = std::norm(bins_[16 * i + 15]);
  std::nth_element(some.begin(), some.begin() + 31, some.end());
  std::array<float, block> limit;
  limit.fill(spike_over_median * some[31]);
  std::array<std::uint32_t, block> spikes;
  const std::size_t count = simd::above(bins_.data(), limit.data(), spikes.data(), limit.size());
  for (std::size_t i = 0; i < count; ++i)
    bins_[spikes[i]] *= limit[0] / std::norm(bins_[spikes[i]]);
  return true;
}

// Turns the selected band into chips, and adds the PSS peaks before `stop` to the lane.
void Search::correlate(const Band& band, std::size_t index, double stop, Lane& lane) {
  Chips& chips = lane.chips[index % 2];
  std::copy_n(bins_.begin(), block, inverse_[0].in());
  std::copy_n(inverse_[0].run(), block, chips.begin());

  const double origin = static_cast<double>(index * hop_input_);
  const int lags = std::min<double>(hop, std::ceil((stop - origin) / chip_) - guard);
  if (lags <= 0) return;

  // Each correlation is held against the energy under it, so bursts and silence score alike.
  std::array<float, block> power;
  std::array<float, hop> limit;
  double energy = 1e-5 * simd::power(chips.data(), power.data(), block) + 1e-30;
  for (int t = guard; t < guard + symbol; ++t) energy += power[t];
  for (int t = 0; t < lags; ++t) {
    limit[t] = coarse_gate * static_cast<float>(energy);
    energy += static_cast<double>(power[guard + t + symbol]) - power[guard + t];
  }

  const std::size_t older = lane.peaks.size();
  const auto pick = [&](const cf32* lag, int step, int n_id_2) {
    std::array<std::uint32_t, hop> hits;
    const std::size_t count = simd::above(lag, limit.data(), hits.data(), lags);
    for (std::size_t i = 0; i < count; ++i) {
      const int t = hits[i];
      const float here = std::norm(lag[t]);
      if (here > std::norm(lag[t - 1]) && here >= std::norm(lag[t + 1]))
        lane.peaks.push_back(
            {origin + (guard + t) * chip_, coarse_gate * here / limit[t], step, n_id_2});
    }
  };
  // Only offsets a whole subcarrier apart are transformed. The difference of two neighbours is
  // the correlation at the offset between them, under a sine window that costs 0.9 dB.
  std::array<cf32, hop + 2> between;
  for (int n_id_2 = 0; n_id_2 < 3; ++n_id_2) {
    const cf32* below = nullptr;
    for (int step = -band.reach, turn = 0; step <= band.reach; step += 2, turn ^= 1) {
      Fft& inverse = inverse_[turn];
      simd::multiply(bins_.data(), &matched_[n_id_2][margin - bins_per_step * step], inverse.in(),
                     block);
      const cf32* lag = inverse.run() + guard;
      pick(lag, step, n_id_2);
      if (below) {
        simd::half_difference(lag - 1, below - 1, between.data(), lags + 2);
        pick(between.data() + 1, step - 1, n_id_2);
      }
      below = lag;
    }
  }
  if (lane.peaks.size() > older + most_peaks) {
    std::stable_sort(lane.peaks.begin() + older, lane.peaks.end(),
                     [](const Peak& a, const Peak& b) { return a.pss > b.pss; });
    lane.peaks.resize(older + most_peaks);
  }
}

// The subcarriers of the symbol that starts at `sample`, lowest first. Returns their energy.
float Search::demodulate(const Lane& lane, double sample, int step, Symbol& out) {
  const std::size_t index = block_of(sample);
  const double position = (sample - static_cast<double>(index * hop_input_)) / chip_;
  const long whole = std::lround(position);
  simd::multiply(&lane.chips[index % 2][whole], offsets_[step + max_reach].data(), symbol_fft_.in(),
                 symbol);
  const Symbol& delay = delays_[std::lround((position - whole + 0.5) * delay_steps)];
  simd::multiply(symbol_fft_.run(), delay.data(), out.data(), symbol);
  std::array<float, symbol> power;
  return simd::power(out.data(), power.data(), sequence) / sequence + 1e-30f;
}

void Search::score(const Lane& lane, const Band& band, Peak peak, std::vector<Candidate>& found) {
  Symbol carriers;
  float unit = sequence * demodulate(lane, peak.sample, peak.step, carriers);
  for (int k = 0; k < sequence; ++k) carriers[k] *= tables_.pss[peak.n_id_2 * sequence + k];
  float pss = 0;
  double sample = peak.sample;
  for (int d = 2; d < delay_steps; d += 7) {
    const float here = std::norm(simd::dot(carriers.data(), delays_[d].data(), sequence)) / unit;
    if (here > pss) {
      pss = here;
      sample = peak.sample + (1.0 * d / delay_steps - 0.5) * chip_;
    }
  }
  const float sss_gate = joint_gate - std::min(pss, score_cap);
  if (sss_gate > score_cap) return;

  unit =
      sequence * demodulate(lane, sample + 2 * tables_.symbol_chips * chip_, peak.step, carriers);
  const SssMatcher::Scores sss = sss_.run(carriers.data(), peak.n_id_2);
  const int bin = band.centre_bin + bins_per_step * peak.step;
  if (pss > lone_pss && *std::max_element(sss.begin(), sss.end()) < absent_sss * unit)
    found.push_back({sample, bin, peak.n_id_2, pss, 0.0f});
  // Cells that share a PSS and a start time differ only here, so every strong SSS is kept.
  for (int n_id_1 = 0; n_id_1 < 336; ++n_id_1)
    if (sss[n_id_1] > sss_gate * unit)
      found.push_back({sample, bin, 3 * n_id_1 + peak.n_id_2, pss, sss[n_id_1] / unit});
}

std::vector<Candidate> Search::run(const cf32* in, std::size_t count,
                                   const std::vector<Band>& bands) {
  const std::lock_guard lock(busy_);
  const double stop = static_cast<double>(lead() + count);
  const double to_sss = (2 * tables_.symbol_chips + 1) * chip_;
  std::vector<Lane> lanes(bands.size());
  std::vector<Candidate> found;
  bool waiting = false;
  for (std::size_t index = 0; index * hop_input_ < count || waiting; ++index) {
    forward_.load(in + index * hop_input_);
    for (std::size_t i = 0; i < taper_.size(); ++i) {
      forward_.at(i) *= taper_[i];
      forward_.at(fft_size_ - 1 - i) *= taper_[i];
    }
    const cf32* spectrum = forward_.run();

    waiting = false;
    for (std::size_t b = 0; b < bands.size(); ++b) {
      Lane& lane = lanes[b];
      if (select(spectrum, bands[b]))
        correlate(bands[b], index, stop, lane);
      else
        lane.chips[index % 2].fill({});
      std::size_t kept = 0;
      for (const Peak peak : lane.peaks) {
        if (block_of(peak.sample + to_sss) > index)
          lane.peaks[kept++] = peak;
        else
          score(lane, bands[b], peak, found);
      }
      lane.peaks.resize(kept);
      waiting |= kept > 0;
    }
  }
  return found;
}

}  // namespace nrwatch
