# Options for: nrwatch detect --config sensor.yaml
# Each key is an option without its dashes. Relative paths start from this file's folder.
version: 1
name: north-gate

# This needs SoapySDR's UHD module. uhd:type=b200 reaches a USRP without it.
input: soapy:driver=uhd
rate: 15.36M
freq: 632.55M
# From nrwatch calibrate. Without one, the first second after each start is taken as clean air.
# profile: site.profile

log: /var/lib/nrwatch/events.jsonl
metrics: 9464
# If the URL holds a secret, let only the sensor's user read this file.
# webhook: https://alerts.example.org/hooks/SECRET
heartbeat: 10

evidence: /var/lib/nrwatch/evidence
evidence-quota: 20G
