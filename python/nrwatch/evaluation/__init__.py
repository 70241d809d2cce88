"""Measures the detectors through the real receiver, on scenes that no model was trained on."""
