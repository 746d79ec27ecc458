"""The vocabulary of the product. No I/O."""
