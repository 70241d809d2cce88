// CRC-aided successive-cancellation list decoding of a short polar code (TS 38.212 5.3.1).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace nrwatch {

// Holds only the code's description, so one decoder serves any number of threads at once.
class PolarDecoder {
 public:
  static constexpr int max_list_size = 32;

  // length:    code bits, a power of two from 2 to 1024.
  // positions: the encoder input that each message bit takes, 1 to 64 of them; the rest are 0.
  // syndromes: one per message bit. A message is valid when those of its ones XOR to zero.
  // sources:   the code bit that each received value carries (rate matching).
  // Throws std::invalid_argument if these do not describe a code.
  PolarDecoder(int length, const std::vector<int>& positions,
               const std::vector<std::uint32_t>& syndromes, std::vector<int> sources);

  std::size_t received_length() const { return sources_.size(); }

  // llrs: received_length() values at any common scale, positive for a 0 bit.
  // Tries one path, then list_size paths (1 to max_list_size). Returns the likeliest valid
  // message with its first bit highest, or nothing if no path is valid or the input is all
  // zero or not finite.
  std::optional<std::uint64_t> decode(const float* llrs, int list_size) const;

 private:
  class Search;

  int length_;
  std::vector<int> sources_;
  // Indexed by encoder input.
  std::vector<std::uint64_t> message_bit_;
  std::vector<std::uint32_t> syndrome_;
  std::vector<int> unfrozen_before_;
};

}  // namespace nrwatch
