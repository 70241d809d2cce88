// The blind search: equation 16 of the paper for every PSS, then the SSS at each peak.
//
// The input goes through one forward transform, in overlapping blocks of eight symbols. Each band
// of interest is 1024 of its bins, which is the PSS's width and a time resolution of 128 "chips"
// a symbol. A carrier offset is a shift by whole bins, eight to a subcarrier.
#pragma once

#include <nrwatch/fft.h>
#include <nrwatch/sss.h>

#include <array>
#include <mutex>
#include <vector>

namespace nrwatch {

struct Band {
  int centre_bin;  // of the forward transform; negative below the stream's centre
  int reach;       // offsets tried on each side of the centre, half a subcarrier apart
};

// The scores are correlations squared over the symbol's energy: mean 1 on noise, at most 128.
// A strong PSS with no SSS after it comes with sss = 0, and its N_ID2 for the PCI.
struct Candidate {
  double sample;  // where the PSS symbol starts, after its cyclic prefix
  int bin;        // of subcarrier 120
  int pci;
  float pss;
  float sss;
};

struct SearchTables {
  std::vector<cf32> matched;  // (3, 1024) conjugate spectra of the PSS, lowest frequency first
  std::vector<float> pss;     // (3, 127)
  std::vector<float> sss_x0;  // (127) the SSS's two m-sequences, as +1 and -1
  std::vector<float> sss_x1;  // (127)
  double symbol_chips;        // from one symbol to the next, cyclic prefix included
};

class Search {
 public:
  static constexpr int symbol = 128;
  static constexpr int block = 1024;
  static constexpr int guard = 24;  // tapered chips at each end of a block, not searched
  static constexpr int hop = block - symbol - 2 * guard;
  static constexpr int max_reach = 6;
  static constexpr int bins_per_step = 4;

  Search(std::size_t fft_size, SearchTables tables);

  // Input samples that run() reads before the first position searched, and after the last.
  std::size_t lead() const;
  std::size_t trail() const;

  // Searches positions from lead() to lead() + count. `in` holds lead() + count + trail().
  std::vector<Candidate> run(const cf32* in, std::size_t count, const std::vector<Band>& bands);

 private:
  static constexpr int margin = max_reach * bins_per_step;
  using Chips = std::array<cf32, block>;
  using Symbol = std::array<cf32, symbol>;
  struct Peak {
    double sample;
    float pss;
    int step;
    int n_id_2;
  };
  struct Lane {  // one band's last two blocks, and the peaks whose SSS has yet to come
    std::array<Chips, 2> chips;
    std::vector<Peak> peaks;
  };

  bool select(const cf32* spectrum, const Band& band);
  void correlate(const Band& band, std::size_t index, double stop, Lane& lane);
  float demodulate(const Lane& lane, double sample, int step, Symbol& out);
  void score(const Lane& lane, const Band& band, Peak peak, std::vector<Candidate>& found);
  std::size_t block_of(double sample) const;

  std::size_t fft_size_;
  double chip_;            // input samples per chip
  std::size_t hop_input_;  // input samples from block to block
  SearchTables tables_;
  std::vector<float> taper_;
  SssMatcher sss_;
  std::vector<Symbol> offsets_, delays_;
  Fft forward_, inverse_[2], symbol_fft_;
  std::array<cf32, block + 2 * margin> matched_[3] = {};  // with room to shift
  alignas(64) Chips bins_;
  std::mutex busy_;
};

}  // namespace nrwatch
