#include <nrwatch/modulator.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nrwatch {
namespace {

// In radians. A slip is corrected to first order, so half of its square is left: -86 dB at most.
constexpr double max_slip = 0.01;

template <class Table, class Turns>
void append_phasors(Table& table, std::size_t count, Turns turns) {
  for (std::size_t n = 0; n < count; ++n)
    table.emplace_back(std::polar(1.0, 2 * M_PI * turns(static_cast<double>(n))));
}

std::size_t whole_period(std::size_t subcarriers, double period, std::size_t span) {
  const double whole = std::round(period);
  const double slip = M_PI / 2 * subcarriers * span * std::abs(1 / period - 1 / whole);
  return subcarriers <= whole && slip < max_slip ? whole : 0;
}

}  // namespace

template <class Turns>
void Modulator::append_row(Rows& rows, Turns turns) const {
  rows.resize(rows.size() + 2 * width_);
  float* row = &rows[rows.size() - 2 * width_];
  for (std::size_t k = 0; k < subcarriers_; ++k) {
    const auto value = std::polar(1.0, 2 * M_PI * turns(static_cast<double>(k)));
    row[k] = value.real();
    row[width_ + k] = value.imag();
  }
}

Modulator::Modulator(std::size_t subcarriers, double period, double lowest,
                     std::vector<double> delays, std::size_t span, std::size_t fft_size,
                     double window)
    : subcarriers_(subcarriers),
      width_((subcarriers + 15) / 16 * 16),
      span_(span),
      tail_(std::ceil(*std::max_element(delays.begin(), delays.end()) + window)),
      period_(period),
      lowest_(lowest),
      window_(window),
      delays_(std::move(delays)),
      latest_first_(taps()),
      whole_(whole_period(subcarriers, period, span)),
      slips_(subcarriers),
      inverse_(whole_ ? whole_ : fft_size, Fft::backward),
      shares_(taps()),
      chosen_(taps()),
      rows_(taps()),
      weights_(taps()),
      phasors_(subcarriers),
      turns_(subcarriers),
      values_(subcarriers),
      work_(whole_ ? whole_ : fft_size),
      body_(span) {
  std::iota(latest_first_.begin(), latest_first_.end(), 0);
  std::stable_sort(latest_first_.begin(), latest_first_.end(),
                   [&](auto a, auto b) { return delays_[a] > delays_[b]; });
  for (const double delay : delays_)
    append_row(taps_, [&](double k) { return -delay * k / period; });
  for (std::size_t step = 0; step <= tail_; ++step)
    append_row(steps_, [&](double k) { return step * (lowest + k / period); });
  for (Edge& edge : edges_) edge.values.resize(2 * width_);

  if (whole_) {
    // The slip is counted from the middle subcarrier and the middle sample, where it is least.
    const double slip = 1 / period - 1.0 / whole_, middle = subcarriers / 2.0;
    append_phasors(before_, subcarriers, [&](double k) { return (k - middle) * slip * span / 2; });
    append_phasors(after_, span, [&](double n) { return (lowest + middle * slip) * n; });
    for (std::size_t k = 0; k < subcarriers; ++k)
      slips_[k] = 2 * M_PI * (k - middle) * slip * period;
    return;
  }
  // Bluestein's chirp-z transform: an inverse DFT whose length need not be whole.
  const auto chirp = [&](double n) { return n * n / (2 * period); };
  append_phasors(before_, subcarriers, chirp);
  append_phasors(after_, span, [&](double n) { return chirp(n) + lowest * n; });
  append_phasors(chirp_, fft_size, [&](double n) { return -chirp(n < span ? n : n - fft_size); });
  forward_.emplace(fft_size, Fft::forward);
  forward_->load(chirp_.data());
  const cf32* spectrum = forward_->run();
  for (std::size_t n = 0; n < fft_size; ++n) chirp_[n] = spectrum[n] / static_cast<float>(fft_size);
}

void Modulator::place(Edge& edge, const Symbol& symbol, double at, float sign) {
  edge.past = std::ceil(at) - at;
  edge.step = std::ceil(at) - std::ceil(symbol.start);
  edge.sign = sign;
  const double elapsed = std::ceil(at) - (symbol.end - period_);  // since the prefix ended
  const double shared = symbol.turns + lowest_ * elapsed, apart = elapsed / period_;
  const int count = static_cast<int>(subcarriers_);
  for (int k = 0; k < count; ++k) turns_[k] = shared + k * apart;
  simd::phasor(turns_.data(), phasors_.data(), subcarriers_);
  simd::multiply_planar(phasors_.data(), symbol.values, 1, edge.values.data(),
                        edge.values.data() + width_, subcarriers_);
}

// The share of a tap that is still before an edge, `since` samples after the edge reached it.
float Modulator::yet_to_pass(double since) const {
  if (since < 0) return 1;
  if (since >= window_) return 0;
  const float x = since / window_;
  return 1 - x * x * (3 - 2 * x);
}

// Brings the responses up to what is yet to pass an edge `since` samples after it, and returns the
// sample that `values` times `turned` make through them. `since` must not grow between calls.
cf32 Modulator::add_taps(const Symbol& symbol, double since, const float* values,
                         const float* turned, float from_middle) {
  std::size_t count = 0;
  for (std::size_t place = finished_; place < taps(); ++place) {
    const std::size_t tap = latest_first_[place];
    const float share = yet_to_pass(since - delays_[tap]);
    if (share == 0) break;
    if (share == 1 && place == finished_) ++finished_;
    chosen_[count] = tap;
    rows_[count] = &taps_[2 * width_ * tap];
    shares_[count++] = share - taken_[tap];
    taken_[tap] = share;
  }
  cf32 sample{};
  for (std::size_t term = symbol.terms; term-- > 0;) {  // Horner's rule
    const cf32* gains = symbol.gains + term * symbol.stride;
    for (std::size_t n = 0; n < count; ++n) weights_[n] = gains[chosen_[n]] * shares_[n];
    sample = sample * from_middle + simd::add_rows_and_dot(weights_.data(), rows_.data(), count,
                                                           response(term), values, turned, width_);
  }
  return sample;
}

// Sums the taps into the responses, latest first. On the way they are, for each sample after an
// edge, those of the taps that are yet to pass that edge, and so give the echoes to add to `out`.
void Modulator::respond(const Symbol& symbol, cf32* out) {
  responses_.assign(2 * width_ * (symbol.terms + 2), 0);
  taken_.assign(taps(), 0);
  finished_ = 0;
  const bool later = edges_[1].past > edges_[0].past;
  for (std::size_t step = tail_; step-- > 0;)
    for (const Edge* edge : {&edges_[later], &edges_[!later]})
      out[edge->step + step] +=
          edge->sign * add_taps(symbol, step + edge->past, edge->values.data(),
                                &steps_[2 * width_ * step], from_middle(edge->step + step));
  add_taps(symbol, -1, steps_.data(), steps_.data(), 0);
}

// One term of the samples, but for `after_`. The term before it brings the slip.
const cf32* Modulator::transform(std::size_t term) {
  const float *re = response(term), *im = re + width_;
  const float *lower_re = re - 2 * width_, *lower_im = re - width_, *slips = slips_.data();
  float* __restrict parts = reinterpret_cast<float*>(work_.data());
  for (std::size_t k = 0; k < subcarriers_; ++k) {
    parts[2 * k] = re[k] - slips[k] * lower_im[k];
    parts[2 * k + 1] = im[k] + slips[k] * lower_re[k];
  }
  simd::multiply(work_.data(), values_.data(), work_.data(), subcarriers_);
  if (forward_) {
    std::fill(work_.begin() + subcarriers_, work_.end(), cf32{});
    forward_->load(work_.data());
    simd::multiply(forward_->run(), chirp_.data(), work_.data(), work_.size());
  }
  inverse_.load(work_.data());
  return inverse_.run();
}

void Modulator::add(const Symbol& symbol, cf32* out) {
  const std::lock_guard lock(busy_);
  place(edges_[1], symbol, symbol.end, +1);
  place(edges_[0], symbol, symbol.start, -1);
  simd::multiply(phasors_.data(), symbol.values, values_.data(), subcarriers_);
  simd::multiply(values_.data(), before_.data(), values_.data(), subcarriers_);
  respond(symbol, out);

  const std::size_t length = edges_[1].step, repeat = whole_ ? whole_ : length;
  const std::size_t terms = std::max<std::size_t>(symbol.terms, slips_[0] ? 2 : 1);
  std::fill_n(body_.begin(), length, cf32{});
  for (std::size_t term = terms; term-- > 0;) {  // Horner's rule
    const cf32* samples = transform(term);
    for (std::size_t first = 0; first < length; first += repeat)
      simd::ramp_and_add(from_middle(first), 1 / period_, samples, &body_[first],
                         std::min(repeat, length - first));
  }
  simd::multiply(body_.data(), after_.data(), body_.data(), length);
  simd::accumulate(1, body_.data(), out, length);
}

}  // namespace nrwatch
