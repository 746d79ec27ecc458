"""One file a schema revision. A released one never changes."""
