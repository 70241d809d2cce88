"""What 3GPP defines: numerology, raster, sequences, the SSB grid, PBCH and MIB."""
