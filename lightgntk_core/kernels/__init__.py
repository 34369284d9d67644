"""Spectrum sampling, gradient kernels, the SNTK and ridge solves."""
