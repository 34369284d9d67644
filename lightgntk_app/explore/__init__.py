"""The Spectrum, Kernel and Coreset pages."""
