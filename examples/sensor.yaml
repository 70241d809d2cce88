# Options for: nrwatch detect --config sensor.yaml
# Each key is an option without its dashes. Relative paths start from this file's folder.
version: 1
name: north-gate

# This needs SoapySDR's UHD module. uhd:type=b200 reaches a USRP without it.
input: soapy:driver=uhd
rate: 15.36M
freq: 632.55M
# The baseline is kept across restarts, in the unit's or the user's state folder.
# state names another folder, and no-state: true keeps none.
# state: /var/lib/nrwatch
# A profile from nrwatch calibrate is used in place of the saved baseline.
# profile: site.profile

log: /var/lib/nrwatch/events.jsonl
metrics: 9464
# If the URL holds a secret, let only the sensor's user read this file.
# webhook: https://alerts.example.org/hooks/SECRET
heartbeat: 10

evidence: /var/lib/nrwatch/evidence
evidence-quota: 20G
