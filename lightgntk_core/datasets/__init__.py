"""The catalogue of benchmarks, their downloads, and a reader for each format."""
