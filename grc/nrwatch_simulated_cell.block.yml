id: nrwatch_simulated_cell
label: Simulated Cell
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
- id: duration
  label: Duration (s)
  dtype: real
  default: '0'
  hide: ${ 'none' if duration else 'part' }
- id: pci
  label: PCI
  dtype: int
  default: '1'
- id: scs
  label: Spacing
  dtype: enum
  default: '15000'
  options: ['15000', '30000']
  option_labels: [15 kHz, 30 kHz]
- id: beams
  label: Beams
  dtype: int_vector
  default: '[0]'
- id: period
  label: SSB Period (ms)
  dtype: int
  default: '20'
  hide: part
- id: ssb_offset
  label: SSB Offset (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if ssb_offset else 'part' }
- id: traffic
  label: Traffic
  dtype: real
  default: '0.5'
  hide: part
- id: snr
  label: SNR (dB)
  dtype: real
  default: '20'
- id: cfo
  label: CFO (Hz)
  category: Channel
  dtype: real
  default: '0'
  hide: ${ 'none' if cfo else 'part' }
- id: clock_error
  label: Clock Error (ppm)
  category: Channel
  dtype: real
  default: '0'
  hide: ${ 'none' if clock_error else 'part' }
- id: fading
  label: Fading
  category: Channel
  dtype: enum
  default: None
  options: [None, TDL-A, TDL-B, TDL-C, TDL-D, TDL-E]
  hide: ${ 'part' if fading == 'None' else 'none' }
- id: delay_spread
  label: Delay Spread (s)
  category: Channel
  dtype: real
  default: 100e-9
  hide: ${ 'all' if fading == 'None' else 'part' }
- id: doppler
  label: Doppler (Hz)
  category: Channel
  dtype: real
  default: '5'
  hide: ${ 'all' if fading == 'None' else 'part' }
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 3.6e6 <= rate <= 1e9 }
- ${ frequency == 0 or 1e6 <= frequency <= 7.125e9 }
- ${ duration >= 0 }
- ${ 0 <= pci <= 1007 }
- ${ len(beams) > 0 and all(0 <= beam < 8 for beam in beams) }
- ${ period in (5, 10, 20, 40, 80, 160) }
- ${ abs(ssb_offset) <= (rate - 240 * int(str(scs))) / 2 }
- ${ 0 <= traffic <= 1 }
- ${ delay_spread >= 0 and doppler >= 0 }
- ${ seed >= 0 }

templates:
  imports: |-
    import nrwatch.blocks
    import nrwatch.sim
  make: |-
    nrwatch.blocks.SimulatedCell(
        nrwatch.sim.Scene(
            rate_hz=${rate}, frequency_hz=${frequency} or None, snr_db=${snr},
            clock_ppm=${clock_error}, seed=${seed},
            cells=(nrwatch.sim.Cell(
                pci=${pci}, scs_hz=${scs}, beams=tuple(${beams}), period_ms=${period},
                ssb_offset_hz=${ssb_offset}, cfo_hz=${cfo}, traffic=${traffic},
                % if fading != 'None':
                channel=nrwatch.sim.Channel('${fading}', ${delay_spread}, ${doppler}),
                % endif
            ),)),
        duration_s=${duration} or float('inf'))
  callbacks:
  - set_snr_db(${snr})

documentation: |-
  A 5G NR cell as a radio would receive it: valid SSBs with a counting frame number, traffic, fading, frequency error and noise. It runs as fast as it is read; add a Throttle for real time.

  Output:
    Complex samples. The first has the tags rx_rate, rx_freq and ssb_power, which AWGN Jammer reads.

  Parameters:
    Sample Rate (Hz): 3.6e6 or more at 15 kHz, 7.2e6 or more at 30 kHz.
    Frequency (Hz): the stream's centre; 0 for none.
    Duration (s): 0 never ends.
    PCI: 0 to 1007.
    Spacing: of the subcarriers.
    Beams: the SSB indices sent, 0 to 3, or 0 to 7 above 3 GHz.
    SSB Period (ms): 5, 10, 20, 40, 80 or 160.
    SSB Offset (Hz): of SSB subcarrier 120 from the centre.
    Traffic: the share of resource blocks in use, 0 to 1.
    SNR (dB): per resource element. Can change live.
    CFO (Hz): a fixed frequency error.
    Clock Error (ppm): of the radio's oscillator; shifts both frequency and timing.
    Fading: a tapped delay line of TR 38.901, with its Delay Spread (s) and maximum Doppler (Hz).
    Seed: the same seed gives the same samples.

file_format: 1
