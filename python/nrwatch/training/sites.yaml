# Twelve simulated n71 sites. The names, propagation conditions and class counts are Table I's;
# every other figure is our choice, made before any model was trained.
#
# Line of sight is TDL-D or TDL-E, and the rest TDL-A to TDL-C. A row that lists both conditions
# takes the first. Delay spreads are tens of ns indoors and hundreds outdoors. At 632 MHz, a
# Doppler shift of 1 Hz is a speed of 1.7 km/h.
version: 1
sites:
- {number: 1, name: Banchory, conditions: "Outdoor, NLOS, LOS", jammed: 793, clean: 33, pci: 101,
   profile: TDL-C, delay_spread_ns: 300, doppler_hz: 8, snr_db: 18, cfo_hz: 1200}
- {number: 2, name: Legget, conditions: "Outdoor, LOS", jammed: 518, clean: 26, pci: 312,
   profile: TDL-D, delay_spread_ns: 100, doppler_hz: 15, snr_db: 28, cfo_hz: -650}
- {number: 3, name: Indoor_2, conditions: "Indoor, LOS", jammed: 933, clean: 32, pci: 47,
   profile: TDL-D, delay_spread_ns: 20, doppler_hz: 1, snr_db: 22, cfo_hz: 300}
- {number: 4, name: Indoor_3, conditions: "Indoor, NLOS", jammed: 998, clean: 40, pci: 583,
   profile: TDL-A, delay_spread_ns: 40, doppler_hz: 2, snr_db: 14, cfo_hz: -2100}
- {number: 5, name: Indoor_4, conditions: "Indoor, NLOS", jammed: 839, clean: 38, pci: 726,
   profile: TDL-B, delay_spread_ns: 60, doppler_hz: 1.5, snr_db: 11, cfo_hz: 2800}
- {number: 6, name: Indoor_5, conditions: "Indoor, NLOS", jammed: 945, clean: 44, pci: 890,
   profile: TDL-A, delay_spread_ns: 90, doppler_hz: 3, snr_db: 8, cfo_hz: -900}
- {number: 7, name: Neighbor_2, conditions: "Outdoor, LOS, NLOS", jammed: 771, clean: 34, pci: 205,
   profile: TDL-E, delay_spread_ns: 200, doppler_hz: 5, snr_db: 20, cfo_hz: 3500}
- {number: 8, name: Neighbor_3, conditions: "Outdoor, NLOS", jammed: 886, clean: 37, pci: 438,
   profile: TDL-B, delay_spread_ns: 450, doppler_hz: 12, snr_db: 13, cfo_hz: -3200}
- {number: 9, name: Neighbor_1, conditions: "Outdoor, LOS", jammed: 719, clean: 30, pci: 659,
   profile: TDL-D, delay_spread_ns: 70, doppler_hz: 4, snr_db: 25, cfo_hz: 150}
- {number: 10, name: Park Shirley, conditions: "Outdoor, LOS, NLOS", jammed: 799, clean: 34, pci: 964,
   profile: TDL-E, delay_spread_ns: 250, doppler_hz: 6, snr_db: 16, cfo_hz: -1500}
- {number: 11, name: Shirin Market, conditions: "Outdoor, LOS", jammed: 638, clean: 27, pci: 18,
   profile: TDL-E, delay_spread_ns: 120, doppler_hz: 20, snr_db: 24, cfo_hz: 1900}
- {number: 12, name: Stop Sign, conditions: "Outdoor, LOS", jammed: 937, clean: 41, pci: 371,
   profile: TDL-D, delay_spread_ns: 150, doppler_hz: 30, snr_db: 30, cfo_hz: -4000}
