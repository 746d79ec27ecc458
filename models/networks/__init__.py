"""The Keras definitions of the networks. Only training imports this package."""
