"""Adapt the models to one site's scanner and readers, with no training library."""
