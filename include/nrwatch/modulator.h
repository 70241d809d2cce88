// Samples the OFDM signal of TS 38.211, 5.3.1, at any rate, through a tapped delay line.
// python/nrwatch/sim/ofdm.py says what each argument means. Time is counted in samples.
#pragma once

#include <nrwatch/fft.h>

#include <mutex>
#include <vector>

namespace nrwatch {

class Modulator {
 public:
  struct Symbol {
    const cf32* values;  // (subcarriers)
    double start, end;   // at most span() apart, once rounded up
    double turns;
    const cf32* gains;  // (taps) for the first term of their series; each next is `stride` on
    std::size_t terms, stride;
  };

  // No symbol is longer than `span`, and `fft_size` is at least subcarriers + span - 1.
  Modulator(std::size_t subcarriers, double period, double lowest, std::vector<double> delays,
            std::size_t span, std::size_t fft_size);

  std::size_t subcarriers() const { return subcarriers_; }
  std::size_t taps() const { return delays_.size(); }
  std::size_t span() const { return span_; }
  std::size_t tail() const { return tail_; }  // how long the echoes last

  // Adds a symbol to `out`, which runs from ceil(start) to ceil(end) + tail().
  void add(const Symbol& symbol, cf32* out);

 private:
  // Where a symbol begins or ends. Each tap passes it later, by its delay.
  struct Edge {
    double past;               // how long after it the next sample comes
    std::size_t step;          // that sample's number in the symbol
    float sign;                // of what the taps that are yet to pass it add
    std::vector<cf32> values;  // of the subcarriers at that sample
    std::vector<cf32> echoes;  // (tail)
  };

  void place(Edge& edge, const Symbol& symbol, double at, float sign);
  void respond(const cf32* gains);
  const cf32* transform(const cf32* values);
  float from_middle(std::size_t step) const { return (step - span_ / 2.0) / period_; }

  std::size_t subcarriers_, span_, tail_;
  double period_, lowest_;
  std::vector<double> delays_;
  std::vector<std::size_t> latest_first_;
  std::vector<cf32> responses_;  // (taps, subcarriers)
  std::vector<cf32> steps_;      // (tail, subcarriers) how far each subcarrier has turned
  std::vector<cf32> chirp_in_, chirp_, chirp_out_;

  std::mutex busy_;  // guards the rest
  Fft forward_, inverse_;
  Edge edges_[2];
  std::vector<double> turns_;
  std::vector<cf32> response_, product_, work_, body_;
};

}  // namespace nrwatch
