"""Turn pixels into suggestions."""
