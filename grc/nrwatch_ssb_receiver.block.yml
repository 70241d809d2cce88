id: nrwatch_ssb_receiver
label: SSB Receiver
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
- id: scs
  label: Spacing
  dtype: enum
  default: None
  options: [None, '15000', '30000']
  option_labels: [Any, 15 kHz, 30 kHz]
- id: ssb_offset
  label: SSB Offset (Hz)
  dtype: raw
  default: None
  hide: ${ 'part' if ssb_offset is None else 'none' }
- id: max_cfo
  label: Max CFO (Hz)
  dtype: raw
  default: None
  hide: ${ 'part' if max_cfo is None else 'none' }
- id: pci
  label: PCI
  dtype: raw
  default: None
  hide: ${ 'part' if pci is None else 'none' }
- id: sweep
  label: Sweep Whole Band
  dtype: bool
  default: 'False'
  hide: ${ 'none' if sweep else 'part' }
- id: blind_load
  label: Search Budget (cores)
  dtype: real
  default: '0'
  hide: ${ 'none' if blind_load else 'part' }
- id: profile
  label: Profile
  dtype: file_open
  default: ''
  hide: ${ 'none' if profile else 'part' }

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
- ${ ssb_offset is None or abs(ssb_offset) <= (rate - 3.6e6) / 2 }
- ${ max_cfo is None or 0 <= max_cfo <= rate / 2 }
- ${ pci is None or pci in range(1008) }

templates:
  imports: import nrwatch.blocks
  make: |-
    nrwatch.blocks.SsbReceiver(
        ${rate}, frequency_hz=${frequency} or None, scs_hz=${scs}, ssb_offset_hz=${ssb_offset},
        max_cfo_hz=${max_cfo}, pci=${pci}, sweep=${sweep}, profile=${profile},
        blind_load=${blind_load} or float('inf'))

documentation: |-
  Finds, tracks, decodes and measures 5G NR SSBs. It gives the same PDUs as CFO Search, Schmidl-Cox Timing and SSB Extractor in a chain, for less work.

  Input:
    Complex baseband samples, at any scale.

  Output:
    ssb: one PDU per SSB. The vector is its four symbols with their prefixes, centred and resampled to sample_rate (384 x spacing). The metadata holds sample, time_s, pci, ssb_index, ssb_offset_hz, cfo_hz, scs_hz, found, period_s, mib, signal_power, noise_power, neighbours, neighbour_power, tone_power, doubt_power, clipped, aside_power, false_pss_power, and the 4 x 240 matrices grid, residual, channel and leakage.

  Parameters:
    Sample Rate (Hz): of the input, 3.6e6 or more.
    Frequency (Hz): the stream's centre, which gives the synchronization raster. With 0 (unknown), only the centre is searched.
    Spacing: of the SSB's subcarriers.
    SSB Offset (Hz): of SSB subcarrier 120 from the centre. None searches every raster point.
    Max CFO (Hz): the largest frequency error searched. None is 20 ppm of the centre frequency.
    PCI: the one cell to report, 0 to 1007. None reports all.
    Sweep Whole Band: also search off the raster.
    Search Budget (cores): for the search until a cell is found. 0 searches every sample, which suits recordings. Behind a radio, use 0.4.
    Profile: a site profile from nrwatch calibrate, made at this rate and frequency. Its beams are cut out even when none can be found. Give CAE Detector the same file.

file_format: 1
