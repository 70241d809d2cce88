id: nrwatch_schmidl_cox_timing
label: Schmidl-Cox Timing
category: '[NR Watch]'
flags: [python]

parameters:
- id: rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: mode
  label: Mode
  dtype: enum
  default: cyclic_prefix
  options: [cyclic_prefix, two_halves]
  option_labels: [Cyclic Prefix, Two Halves]
- id: half_length
  label: Half Length (samples)
  dtype: int
  default: '512'
  hide: ${ 'none' if mode == 'two_halves' else 'all' }
- id: threshold
  label: Threshold
  dtype: real
  default: '0.5'
  hide: ${ 'none' if mode == 'two_halves' else 'all' }

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ rate > 0 }
- ${ 2 <= half_length <= 65536 }
- ${ 0 < threshold < 1 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.SchmidlCoxTiming(${rate}, '${mode}', ${half_length}, ${threshold})
  callbacks:
  - set_threshold(${threshold})

documentation: |-
  Stage 2 of the receiver. Correlates each SSB's cyclic prefixes with the ends of their symbols, to refine its timing and fractional CFO.

  The Two Halves mode is Schmidl and Cox's metric as printed. It finds preambles whose two halves are equal. NR sends none, so that mode finds no SSB.

  Input:
    Complex samples. For Cyclic Prefix, with the "ssb" tags of CFO Search.

  Output:
    The same samples. Cyclic Prefix replaces each "ssb" tag with a refined one. Two Halves adds a "preamble" tag at each preamble: sample, cfo_hz and metric.

  Parameters:
    Sample Rate (Hz): of the input.
    Mode: Cyclic Prefix or Two Halves.
    Half Length (samples): of the preamble, 2 to 65536.
    Threshold: the least metric that counts as a preamble, between 0 and 1. Can change live.

file_format: 1
