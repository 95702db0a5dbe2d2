"""Each section turns a result into blocks. These are plain functions: no statistics, no progress and no caches."""
