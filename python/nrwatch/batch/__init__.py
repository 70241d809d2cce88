"""Many files or sites at once, in this process or on Dask (docs/cluster.md)."""
