"""Checking a Nav2 parameter file against what the terrain needs."""
