id: nrwatch_ssb_extractor
label: SSB Extractor
category: '[NR Watch]'
flags: [python]

parameters:
- id: rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: frequency
  label: Frequency (Hz)
  dtype: real
  default: '0'

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: ssb
  optional: true

asserts:
- ${ 3.6e6 <= rate <= 1e9 }
- ${ frequency == 0 or 1e6 <= frequency <= 7.125e9 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.SsbExtractor(${rate}, ${frequency} or None)

documentation: |-
  Stage 3 of the receiver. Cuts out each tagged SSB, decodes its PBCH, and subtracts the cell's own signal.

  Input:
    Complex samples with "ssb" tags, from Schmidl-Cox Timing or CFO Search.

  Output:
    ssb: one PDU per SSB. The vector is its four symbols with their prefixes, centred and resampled to sample_rate (384 x spacing). The metadata holds sample, time_s, pci, ssb_index, ssb_offset_hz, cfo_hz, scs_hz, found, period_s, mib, signal_power, noise_power, neighbours, neighbour_power, tone_power, doubt_power, clipped, aside_power, false_pss_power, and the 4 x 240 matrices grid, residual, channel and leakage.

  Parameters:
    Sample Rate (Hz): of the input, 3.6e6 or more.
    Frequency (Hz): the stream's centre, as in CFO Search; 0 if unknown.

file_format: 1
