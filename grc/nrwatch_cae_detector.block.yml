id: nrwatch_cae_detector
label: CAE Detector
category: '[NR Watch]'
flags: [python]

parameters:
- id: detector
  label: Detector
  dtype: string
  default: cae
  options: [cae, power, empty, evm]
  option_labels: [CAE, Total power, Empty-RE energy, Per-RB EVM]
- id: model
  label: Model
  dtype: file_open
  default: ''
  hide: ${ 'none' if model else 'part' }
- id: profile
  label: Profile
  dtype: file_open
  default: ''
  hide: ${ 'none' if profile else 'part' }
- id: learning
  label: Learning Time (s)
  dtype: real
  default: '1.0'
- id: false_alarms
  label: False Alarms per Day
  dtype: real
  default: '1.0'
- id: log
  label: JSON Lines File
  dtype: file_save
  default: ''

inputs:
- domain: message
  id: ssb

outputs:
- domain: message
  id: verdicts
  optional: true
- domain: message
  id: incidents
  optional: true

asserts:
- ${ learning > 0 }
- ${ false_alarms > 0 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.CaeDetector(
        log=${log}, detector=${detector}, model=${model}, profile=${profile},
        learning_s=${learning}, false_alarms_per_day=${false_alarms})
  callbacks:
  - set_false_alarms_per_day(${false_alarms})

documentation: |-
  Judges each SSB with a convolutional autoencoder (CAE) and classifier, from what is left once the cell's own signal is removed. Joins jammed SSBs into incidents.

  Input:
    ssb: PDUs from one SSB Receiver or SSB Extractor. Connect it directly, so that the detector also hears when SSBs stop.

  Output:
    verdicts: a dictionary per SSB, with its score and verdict: learning, clear, unsure, jammed or lost.
    incidents: a dictionary per alarm, update, incident, outage and stretch of clipping, and a summary at the end.

  Parameters:
    Detector: the CAE, a classical detector, or your own: type its module:name.
    Model: a safetensors file, for the CAE. Empty uses the built-in model.
    Profile: a site profile from nrwatch calibrate. Its beams are judged from the first SSB. Give the receiver the same file.
    Learning Time (s): for a carrier that no profile holds, how much of the stream gives the first baseline. It is then judged like the rest.
    False Alarms per Day: how many false incidents one carrier may raise in a day. Can change live.
    JSON Lines File: every record is appended here. - is standard output; empty writes nothing.

file_format: 1
