#include <nrwatch/modulator.h>
#include <nrwatch/simd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nrwatch {
namespace {

template <class Turns>
void append_phasors(std::vector<cf32>& table, std::size_t count, Turns turns) {
  for (std::size_t n = 0; n < count; ++n)
    table.emplace_back(std::polar(1.0, 2 * M_PI * turns(static_cast<double>(n))));
}

}  // namespace

Modulator::Modulator(std::size_t subcarriers, double period, double lowest,
                     std::vector<double> delays, std::size_t span, std::size_t fft_size)
    : subcarriers_(subcarriers),
      span_(span),
      tail_(std::ceil(*std::max_element(delays.begin(), delays.end()))),
      period_(period),
      lowest_(lowest),
      delays_(std::move(delays)),
      latest_first_(delays_.size()),
      forward_(fft_size, Fft::forward),
      inverse_(fft_size, Fft::backward),
      turns_(subcarriers),
      response_(subcarriers),
      product_(subcarriers),
      work_(fft_size),
      body_(span) {
  std::iota(latest_first_.begin(), latest_first_.end(), 0);
  std::stable_sort(latest_first_.begin(), latest_first_.end(),
                   [&](auto a, auto b) { return delays_[a] > delays_[b]; });
  for (const double delay : delays_)
    append_phasors(responses_, subcarriers, [&](double k) { return -delay * k / period; });
  for (std::size_t step = 0; step < tail_; ++step)
    append_phasors(steps_, subcarriers, [&](double k) { return step * (lowest + k / period); });

  // Bluestein's chirp-z transform: an inverse DFT whose length need not be whole.
  const auto chirp = [&](double n) { return n * n / (2 * period); };
  append_phasors(chirp_in_, subcarriers, chirp);
  append_phasors(chirp_out_, span, [&](double n) { return chirp(n) + lowest * n; });
  append_phasors(chirp_, fft_size, [&](double n) { return -chirp(n < span ? n : n - fft_size); });
  forward_.load(chirp_.data());
  const cf32* spectrum = forward_.run();
  for (std::size_t n = 0; n < fft_size; ++n) chirp_[n] = spectrum[n] / static_cast<float>(fft_size);
}

void Modulator::place(Edge& edge, const Symbol& symbol, double at, float sign) {
  edge.past = std::ceil(at) - at;
  edge.step = std::ceil(at) - std::ceil(symbol.start);
  edge.sign = sign;
  edge.echoes.assign(tail_, {});
  const double elapsed = std::ceil(at) - (symbol.end - period_);  // since the prefix ended
  const double shared = symbol.turns + lowest_ * elapsed, apart = elapsed / period_;
  for (std::size_t k = 0; k < subcarriers_; ++k) turns_[k] = shared + static_cast<int>(k) * apart;
  edge.values.resize(subcarriers_);
  simd::phasor(turns_.data(), edge.values.data(), subcarriers_);
  simd::multiply(edge.values.data(), symbol.values, edge.values.data(), subcarriers_);
}

// Sums the taps into response_, latest first. On the way it is, for each sample after an edge, the
// response of the taps that are yet to pass that edge, and so gives a term of the echoes.
void Modulator::respond(const cf32* gains) {
  std::fill(response_.begin(), response_.end(), cf32{});
  auto tap = latest_first_.begin();
  const auto take_later_than = [&](double delay) {
    for (; tap != latest_first_.end() && delays_[*tap] > delay; ++tap)
      simd::accumulate(gains[*tap], &responses_[*tap * subcarriers_], response_.data(),
                       subcarriers_);
  };
  const bool later = edges_[1].past > edges_[0].past;
  for (std::size_t step = tail_; step-- > 0;)
    for (Edge* edge : {&edges_[later], &edges_[!later]}) {
      take_later_than(step + edge->past);
      simd::multiply(edge->values.data(), response_.data(), product_.data(), subcarriers_);
      edge->echoes[step] = edge->echoes[step] * from_middle(edge->step + step) +
                           simd::dot(product_.data(), &steps_[step * subcarriers_], subcarriers_);
    }
  take_later_than(-1);
}

// The samples of `values` through response_, but for chirp_out_.
const cf32* Modulator::transform(const cf32* values) {
  simd::multiply(values, response_.data(), work_.data(), subcarriers_);
  simd::multiply(work_.data(), chirp_in_.data(), work_.data(), subcarriers_);
  std::fill(work_.begin() + subcarriers_, work_.end(), cf32{});
  forward_.load(work_.data());
  simd::multiply(forward_.run(), chirp_.data(), work_.data(), work_.size());
  inverse_.load(work_.data());
  return inverse_.run();
}

void Modulator::add(const Symbol& symbol, cf32* out) {
  const std::lock_guard lock(busy_);
  place(edges_[0], symbol, symbol.start, -1);
  place(edges_[1], symbol, symbol.end, +1);
  const int length = static_cast<int>(edges_[1].step);
  const float first = from_middle(0), each = 1 / period_;
  std::fill_n(body_.begin(), length, cf32{});
  for (std::size_t term = symbol.terms; term-- > 0;) {  // Horner's rule
    respond(symbol.gains + term * symbol.stride);
    const cf32* samples = transform(edges_[0].values.data());
    for (int n = 0; n < length; ++n) body_[n] = body_[n] * (first + n * each) + samples[n];
  }
  simd::multiply(body_.data(), chirp_out_.data(), body_.data(), length);
  simd::accumulate(1, body_.data(), out, length);
  for (const Edge& edge : edges_)
    simd::accumulate(edge.sign, edge.echoes.data(), out + edge.step, tail_);
}

}  // namespace nrwatch
