"""Read and write rows, with one module for each kind of record."""
