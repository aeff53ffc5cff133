"""Measures weft against its peers, in one run on one machine."""
