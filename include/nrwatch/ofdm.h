// An SSB's symbols, to and from a snippet: 2048 samples at 384 to a symbol, with the SSB centred.
// python/nrwatch/receiver/snippet.py has the same layout.
#pragma once

#include <nrwatch/fft.h>

#include <array>

namespace nrwatch::ofdm {

constexpr int fft_size = 384, prefix = 27, symbol = fft_size + prefix, length = 2048;
constexpr int symbols = 4, carriers = 240, elements = symbols * carriers;
constexpr int margin = (length - symbols * symbol) / 2;
constexpr int early = 9;  // each transform starts this far into the prefix
constexpr int sync_first = 56, sync_size = 127;

using Row = std::array<cf32, carriers>;
using Time = std::array<cf32, fft_size>;

// The samples that symbol `index`'s transform takes.
inline const cf32* window(const cf32* snippet, int index) {
  return snippet + margin + index * symbol + prefix - early;
}

// 384 samples to 240 subcarrier amplitudes, and back.
void demodulate(const cf32* time, cf32* row);
void modulate(const cf32* row, cf32* time);

// The change in a symbol's subcarriers per subcarrier of frequency offset.
void offset_slope(const cf32* time, cf32* row);

// Turns a snippet's spectral spikes down, into `calm`. False, leaving `calm` alone, if it has none.
// A strong tone between two subcarriers leaks into all of them; this moves that into the margins.
bool without_tones(const cf32* snippet, cf32* calm);

// Schmidl and Cox's metric with the lag one symbol and the window one prefix, at its peak.
struct PrefixPeak {
  int delay;        // samples, within half a prefix
  float coherence;  // 0 to 1
  float cfo;        // subcarriers
};
PrefixPeak prefix_peak(const cf32* snippet);

}  // namespace nrwatch::ofdm
