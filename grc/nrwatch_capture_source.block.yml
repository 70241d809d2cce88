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
- id: columns
  label: Columns
  dtype: string
  default: ''
  hide: part
- id: variable
  label: Variable
  dtype: string
  default: ''
  hide: part
- id: swapped
  label: Swap I and Q
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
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
        repeat=${repeat}, columns=${columns}, variable=${variable}, swapped=${swapped})

documentation: |-
  Plays any recording that the command line opens, as fast as it is read.

  Output:
    Complex samples, with rx_rate, rx_freq and rx_time tags at each SigMF capture segment, as far as they are known.

  Parameters:
    Recording: a SigMF pair or archive, or a raw, WAV, NumPy, MATLAB or CSV file.
    Sample Rate (Hz): 0 takes it from the metadata.
    Centre Frequency (Hz): 0 takes it from the metadata, or leaves it unknown.
    Format: cf32, ci16, ci8, cu8, csv, wav, npy or mat. Empty takes it from the metadata or the extension.
    Columns: I and Q, by name or counted from 1, such as 2,3; or one complex column. Needed only where the file is ambiguous.
    Variable: the MATLAB variable, or two for I and Q; or the recording in an archive.
    Swap I and Q: for a recording whose spectrum is mirrored.
    Repeat: start again at the end. The join is tagged as a gap.

file_format: 1
