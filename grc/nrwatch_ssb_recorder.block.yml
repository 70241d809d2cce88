id: nrwatch_ssb_recorder
label: SSB Recorder
category: '[NR Watch]'
flags: [python]

parameters:
- id: path
  label: Dataset File
  dtype: file_save
  default: ssbs.safetensors
- id: site
  label: Site
  dtype: string
  default: site
- id: schedule
  label: Jammed Spans (s)
  dtype: raw
  default: '[]'
- id: sjr
  label: SJR (dB)
  dtype: raw
  default: None
  hide: part
- id: rows
  label: Inputs
  dtype: enum
  options: ["('magnitude', 'residual')", "('magnitude',)", "('residual',)"]
  option_labels: [Both, Magnitude, Residual]
- id: baseline_ssbs
  label: Baseline SSBs
  dtype: int
  default: '50'
  hide: part
- id: max_rows
  label: Row Limit
  dtype: int
  default: '50000'
  hide: part

inputs:
- domain: message
  id: ssb

asserts:
- ${ len(path) > 0 }
- ${ 5 <= baseline_ssbs <= 1000 }
- ${ max_rows > 0 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.SsbRecorder(
        ${path}, site=${site}, schedule=${schedule}, sjr_db=${sjr}, inputs=${rows},
        baseline_ssbs=${baseline_ssbs}, max_rows=${max_rows})

documentation: |-
  Writes labelled SSBs in the format of nrwatch dataset, for training a detector.

  Input:
    ssb: PDUs from one SSB Receiver or SSB Extractor.

  Parameters:
    Dataset File: replaced whole when the flowgraph ends or the row limit is reached.
    Site: a name, stored with each row.
    Jammed Spans (s): [(start, end), ...] from the start of the stream. SSBs in them are labelled jammed, and the rest clean.
    SJR (dB): stored with the jammed rows. None if unknown.
    Inputs: the paper's magnitude rows, residual rows, or both.
    Baseline SSBs: residual rows start once a beam has shown this many clean SSBs.
    Row Limit: later SSBs are ignored. A row of both inputs takes 11 kB of memory.

file_format: 1
