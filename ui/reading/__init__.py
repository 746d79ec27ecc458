"""The reading page: one study's images, marks, priors, AI panel and keys."""
