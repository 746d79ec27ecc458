"""Train the classical PHOG method."""
