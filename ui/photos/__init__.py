"""The Photo page, which reads photos of paper reports."""
