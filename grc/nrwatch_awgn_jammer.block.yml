id: nrwatch_awgn_jammer
label: AWGN Jammer
category: '[NR Watch]'
flags: [python]

parameters:
- id: rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: sjr
  label: SJR (dB)
  dtype: real
  default: '0'
- id: active
  label: Active
  dtype: bool
  default: 'True'
- id: schedule
  label: Schedule (s)
  dtype: raw
  default: '[]'
  hide: ${ 'none' if schedule else 'part' }
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part
- id: ssb_power
  label: SSB Power per RE
  dtype: real
  default: '0'
  hide: ${ 'none' if ssb_power else 'part' }
- id: scs
  label: Spacing
  dtype: enum
  default: '15000'
  options: ['15000', '30000']
  option_labels: [15 kHz, 30 kHz]
  hide: ${ 'none' if ssb_power else 'all' }

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 3.6e6 <= rate <= 1e9 }
- ${ -100 <= sjr <= 100 }
- ${ all(0 <= start < end for start, end in schedule) }
- ${ seed >= 0 }
- ${ ssb_power >= 0 }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.AwgnJammer(
        ${rate}, sjr_db=${sjr}, active=${active}, schedule=${schedule}, seed=${seed},
        ssb_power=${ssb_power} or None, scs_hz=${scs})
  callbacks:
  - set_sjr_db(${sjr})
  - set_active(${active})
  - set_schedule(${schedule})

documentation: |-
  Simulates a jammer by adding white Gaussian noise to the samples. It is for testing a detector: never feed it to a transmitter.

  Input:
    Complex samples that hold a 5G NR cell.

  Output:
    The samples with the noise added, and a "jammer" tag wherever it goes on, off or changes level: on, kind, sjr_db.

  Parameters:
    Sample Rate (Hz): of the input, 3.6e6 or more.
    SJR (dB): SSB power over jammer power, per resource element (RE). Can change live.
    Active: the on/off switch. Can change live.
    Schedule (s): when it is on, in stream time, such as [(1.5, 2.0), (3, 4)]. Empty means always. Can change live.
    Seed: the same seed gives the same noise.
    SSB Power per RE: linear, as signal_power in an SSB's PDU. With 0 it comes from Simulated Cell's tag, or is measured on the strongest SSB of the input's first burst. If there is none after 0.2 s of jamming, the flowgraph ends with an error.
    Spacing: the width of an RE, when the power is given.

file_format: 1
