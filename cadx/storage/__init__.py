"""Keep rows and files, encrypted."""
