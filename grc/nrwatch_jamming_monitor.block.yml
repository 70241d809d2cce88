id: nrwatch_jamming_monitor
label: Jamming Monitor
category: '[NR Watch]'
flags: [python, need_qt_gui]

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
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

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
  imports: import nrwatch.blocks.monitor
  make: |-
    nrwatch.blocks.monitor.JammingMonitor(
        log=${log}, detector=${detector}, model=${model}, profile=${profile},
        learning_s=${learning}, false_alarms_per_day=${false_alarms})
    ${gui_hint() % ('self.%s.widget' % id)}
  callbacks:
  - set_false_alarms_per_day(${false_alarms})

documentation: |-
  CAE Detector with a front panel: use it in that block's place. It shows the state (LEARNING, CLEAR, UNSURE, JAMMED, CELL LOST or NO INPUT), the score against its threshold, the SSB's residual grid, the cells and beams, and the incidents.

  Input:
    ssb: PDUs from one SSB Receiver or SSB Extractor. Connect it directly, so that the monitor also hears how far the stream has come.

  Output:
    verdicts, incidents: as from CAE Detector.

  Parameters:
    Detector, Model, Profile, Learning Time (s), False Alarms per Day, JSON Lines File: as for CAE Detector.
    GUI Hint: row, column, row span, column span. The panel needs 860 x 380 pixels.

file_format: 1
