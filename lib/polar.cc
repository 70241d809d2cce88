#include "nrwatch/polar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace nrwatch {

// One walk of the code's tree with min-sum updates, which make the result independent of scale.
// No path's buffers are copied at a fork: each node reports which earlier path each survivor
// came from, and its parent reads through that.
class PolarDecoder::Search {
 public:
  Search(const PolarDecoder& code, int list_size)
      : code_(code),
        list_size_(list_size),
        llrs_(2 * code.length_ * list_size),
        bits_(llrs_.size()),
        left_bits_(llrs_.size()) {}

  std::optional<std::uint64_t> run(const std::vector<float>& channel) {
    std::copy(channel.begin(), channel.end(), &llrs_[at(code_.length_, 0)]);
    Origins origins;
    visit(code_.length_, 0, origins);
    const Path* best = nullptr;
    for (int p = 0; p < count_; ++p) {
      if (paths_[p].valid() && (!best || paths_[p].penalty < best->penalty)) best = &paths_[p];
    }
    return best ? std::optional(best->message) : std::nullopt;
  }

 private:
  using Origins = std::array<std::uint8_t, max_list_size>;

  struct Path {
    std::uint64_t message;
    std::uint32_t syndrome;
    float penalty;
    bool guessed;  // some bit was decided on no evidence

    // Erased input decodes to zeros, which pass any CRC without having been received.
    bool valid() const { return syndrome == 0 && !(guessed && message == 0); }
  };

  // Where a path's values for the current node of this size start, in each buffer.
  int at(int size, int path) const { return size * (list_size_ + path); }

  // Decodes encoder inputs first .. first + size - 1 from llrs_, re-encoding them into bits_.
  void visit(int size, int first, Origins& origins) {
    if (code_.unfrozen_before_[first + size] == code_.unfrozen_before_[first])
      freeze(size, origins);
    else if (size == 1)
      fork(first, origins);
    else
      split(size, first, origins);
  }

  void freeze(int size, Origins& origins) {
    std::iota(origins.begin(), origins.begin() + count_, 0);
    std::fill_n(&bits_[at(size, 0)], size * count_, 0);
    if (count_ == 1) return;  // penalties only rank paths
    for (int p = 0; p < count_; ++p) {
      const float* llr = &llrs_[at(size, p)];
      float disagreement = 0;
      for (int i = 0; i < size; ++i) disagreement += std::fabs(llr[i]) - llr[i];
      paths_[p].penalty += disagreement / 2;
    }
  }

  void fork(int position, Origins& origins) {
    const float* llr = &llrs_[at(1, 0)];
    // A penalty, then 2 x path + (1 if the choice goes against the LLR).
    std::array<std::pair<float, int>, 2 * max_list_size> choices;
    std::array<Path, max_list_size> parents;
    for (int p = 0; p < count_; ++p) {
      parents[p] = paths_[p];
      choices[2 * p] = {paths_[p].penalty, 2 * p};
      choices[2 * p + 1] = {paths_[p].penalty + std::fabs(llr[p]), 2 * p + 1};
    }
    std::sort(choices.begin(), choices.begin() + 2 * count_);
    count_ = std::min(2 * count_, list_size_);
    for (int p = 0; p < count_; ++p) {
      const auto [penalty, choice] = choices[p];
      const int parent = choice / 2;
      const bool bit = (llr[parent] < 0) != (choice % 2 == 1);
      Path& path = paths_[p] = parents[parent];
      path.penalty = penalty;
      path.guessed |= llr[parent] == 0;
      if (bit) {
        path.message |= code_.message_bit_[position];
        path.syndrome ^= code_.syndrome_[position];
      }
      bits_[at(1, p)] = bit;
      origins[p] = static_cast<std::uint8_t>(parent);
    }
  }

  void split(int size, int first, Origins& origins) {
    const int half = size / 2;
    Origins left, right;
    for (int p = 0; p < count_; ++p) {
      const float* in = &llrs_[at(size, p)];
      float* out = &llrs_[at(half, p)];
      for (int i = 0; i < half; ++i) {
        const float a = in[i], b = in[half + i];
        out[i] = std::copysign(std::min(std::fabs(a), std::fabs(b)), a * b);
      }
    }
    visit(half, first, left);

    std::copy_n(&bits_[at(half, 0)], half * count_, &left_bits_[at(half, 0)]);
    for (int p = 0; p < count_; ++p) {
      const float* in = &llrs_[at(size, left[p])];
      const std::uint8_t* known = &left_bits_[at(half, p)];
      float* out = &llrs_[at(half, p)];
      for (int i = 0; i < half; ++i)
        out[i] = in[half + i] + static_cast<float>(1 - 2 * known[i]) * in[i];
    }
    visit(half, first + half, right);

    for (int p = 0; p < count_; ++p) {
      const std::uint8_t* a = &left_bits_[at(half, right[p])];
      const std::uint8_t* b = &bits_[at(half, p)];
      std::uint8_t* out = &bits_[at(size, p)];
      for (int i = 0; i < half; ++i) {
        out[i] = a[i] ^ b[i];
        out[half + i] = b[i];
      }
      origins[p] = left[right[p]];
    }
  }

  const PolarDecoder& code_;
  const int list_size_;
  std::vector<float> llrs_;
  std::vector<std::uint8_t> bits_, left_bits_;
  std::array<Path, max_list_size> paths_{};
  int count_ = 1;
};

PolarDecoder::PolarDecoder(int length, const std::vector<int>& positions,
                           const std::vector<std::uint32_t>& syndromes, std::vector<int> sources)
    : length_(length), sources_(std::move(sources)) {
  if (length < 2 || length > 1024 || (length & (length - 1)))
    throw std::invalid_argument("length must be a power of two from 2 to 1024");
  if (positions.empty() || positions.size() > 64 || syndromes.size() != positions.size())
    throw std::invalid_argument("need 1 to 64 positions, each with a syndrome");
  const auto outside = [length](int index) { return index < 0 || index >= length; };
  if (std::any_of(positions.begin(), positions.end(), outside) ||
      std::any_of(sources_.begin(), sources_.end(), outside))
    throw std::invalid_argument("positions and sources must lie inside the code");

  message_bit_.resize(length);
  syndrome_.resize(length);
  for (std::size_t k = 0; k < positions.size(); ++k) {
    if (message_bit_[positions[k]]) throw std::invalid_argument("positions must all differ");
    message_bit_[positions[k]] = std::uint64_t{1} << (positions.size() - 1 - k);
    syndrome_[positions[k]] = syndromes[k];
  }
  unfrozen_before_.resize(length + 1);
  for (int i = 0; i < length; ++i)
    unfrozen_before_[i + 1] = unfrozen_before_[i] + (message_bit_[i] != 0);
}

std::optional<std::uint64_t> PolarDecoder::decode(const float* llrs, int list_size) const {
  if (list_size < 1 || list_size > max_list_size)
    throw std::invalid_argument("list_size must be 1 to 32");

  float peak = 0;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (!std::isfinite(llrs[i])) return std::nullopt;
    peak = std::max(peak, std::fabs(llrs[i]));
  }
  if (peak == 0) return std::nullopt;

  // Scaled to a peak of one, so that sums down the tree cannot overflow.
  const double scale = 1.0 / peak;
  std::vector<float> channel(length_);
  for (std::size_t i = 0; i < sources_.size(); ++i)
    channel[sources_[i]] += static_cast<float>(llrs[i] * scale);

  const auto message = Search(*this, 1).run(channel);
  return message || list_size == 1 ? message : Search(*this, list_size).run(channel);
}

}  // namespace nrwatch
