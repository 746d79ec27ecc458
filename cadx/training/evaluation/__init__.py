"""Measure a folder of models, with intervals and plots."""
