"""The networks and their files. Every module here but `tail` loads torch."""
