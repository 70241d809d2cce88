// Samples the OFDM signal of TS 38.211, 5.3.1, at any rate, through a tapped delay line.
// python/nrwatch/sim/ofdm.py says what each argument means. Time is counted in samples.
#pragma once

#include <nrwatch/fft.h>

#include <mutex>
#include <new>
#include <optional>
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
            std::size_t span, std::size_t fft_size, double window);

  std::size_t subcarriers() const { return subcarriers_; }
  std::size_t taps() const { return delays_.size(); }
  std::size_t span() const { return span_; }
  std::size_t tail() const { return tail_; }  // how long the echoes last

  // Adds a symbol to `out`, which runs from ceil(start) to ceil(end) + tail().
  void add(const Symbol& symbol, cf32* out);

 private:
  // A vector load that straddles two cache lines costs twice as much.
  template <class T>
  struct OnCacheLines {
    using value_type = T;
    static constexpr std::align_val_t line{64};
    T* allocate(std::size_t count) {
      return static_cast<T*>(operator new(count * sizeof(T), line));
    }
    void deallocate(T* block, std::size_t) { operator delete(block, line); }
    bool operator==(const OnCacheLines&) const { return true; }
    bool operator!=(const OnCacheLines&) const { return false; }
  };
  using Samples = std::vector<cf32, OnCacheLines<cf32>>;
  // Rows of subcarriers. Each is `width_` real parts, then as many imaginary parts.
  using Rows = std::vector<float, OnCacheLines<float>>;

  // Where a symbol begins or ends. Each tap passes it later, by its delay.
  struct Edge {
    double past;       // how long after it the next sample comes
    std::size_t step;  // that sample's number in the symbol
    float sign;        // of what the taps that are yet to pass it add
    Rows values;       // of the subcarriers at that sample
  };

  template <class Turns>
  void append_row(Rows& rows, Turns turns) const;
  void place(Edge& edge, const Symbol& symbol, double at, float sign);
  float yet_to_pass(double since) const;
  cf32 add_taps(const Symbol& symbol, double since, const float* values, const float* turned,
                float from_middle);
  void respond(const Symbol& symbol, cf32* out);
  const cf32* transform(std::size_t term);
  float* response(std::size_t term) { return &responses_[2 * width_ * (term + 1)]; }
  float from_middle(std::size_t step) const { return (step - span_ / 2.0) / period_; }

  std::size_t subcarriers_, width_, span_, tail_;
  double period_, lowest_, window_;
  std::vector<double> delays_;
  std::vector<std::size_t> latest_first_;
  Rows taps_;   // each tap's frequency response
  Rows steps_;  // (tail + 1) how far each subcarrier has turned
  // The inverse DFT's length if the period is nearly whole. With 0, the chirp-z transform is used.
  std::size_t whole_;
  std::vector<float> slips_;  // radians that each subcarrier gains on the inverse DFT in a period
  Samples before_, chirp_, after_;

  std::mutex busy_;  // guards the rest
  std::optional<Fft> forward_;
  Fft inverse_;
  Edge edges_[2];
  Rows responses_;        // a row of zeros, the channel's response for each term, and zeros again
  std::size_t finished_;  // how many of `latest_first_` are wholly in `responses_`
  std::vector<float> taken_, shares_;  // of each tap so far, and of those being added
  std::vector<std::size_t> chosen_;    // the taps being added
  std::vector<const float*> rows_;     // their responses
  Samples weights_, phasors_;          // their gains; a phase for each subcarrier
  std::vector<double> turns_;
  Samples values_, work_, body_;
};

}  // namespace nrwatch
