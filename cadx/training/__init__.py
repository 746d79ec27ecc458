"""Build, fit, export and measure the networks."""
