"""One reader for each format. Each gives named tables and arrays, and decides nothing more."""
