"""From a file, bytes or named columns to a table. There is one reader for each format."""
