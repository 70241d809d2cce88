"""Where an unattended sensor's records go: a log, metrics, a webhook and evidence."""
