"""The demo: an embedded archive with simulated studies."""
