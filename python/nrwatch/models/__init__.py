"""The networks and their files. Every module here but `classes` and `tail` loads torch."""
