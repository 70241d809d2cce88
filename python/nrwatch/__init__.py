"""Finds 5G NR synchronization signal blocks in I/Q samples and tells when they are jammed."""

__version__ = "0.2.0"
