"""Simulate photographed reports, and train and measure the models that read them."""
