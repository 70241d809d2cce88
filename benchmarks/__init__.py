"""Speed, memory and acquisition, measured beside baselines. See docs/speed.md."""
