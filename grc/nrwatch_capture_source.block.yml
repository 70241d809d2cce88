id: nrwatch_capture_source
label: Capture Source
category: '[NR Watch]'
flags: [python]

parameters:
- id: path
  label: Recording
  dtype: file_open
- id: rate
  label: Sample Rate (Hz)
  dtype: real
  default: '0'
- id: frequency
  label: Centre Frequency (Hz)
  dtype: real
  default: '0'
- id: format
  label: Format
  dtype: string
  default: ''
  hide: part
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ rate >= 0 }
- ${ frequency >= 0 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.CaptureSource(
        ${path}, rate_hz=${rate}, frequency_hz=${frequency}, sample_format=${format},
        repeat=${repeat})

documentation: |-
  Plays any recording that the command line opens, as fast as it is read.

  Output:
    Complex samples, with rx_rate, rx_freq and rx_time tags at each SigMF capture segment, as far as they are known.

  Parameters:
    Recording: SigMF (either file, or their stem), or raw interleaved I and Q.
    Sample Rate (Hz): 0 takes it from the metadata.
    Centre Frequency (Hz): 0 takes it from the metadata, or leaves it unknown.
    Format: cf32, ci16, ci8 or cu8. Empty takes it from the metadata or the extension.
    Repeat: start again at the end. The join is tagged as a gap.

file_format: 1
