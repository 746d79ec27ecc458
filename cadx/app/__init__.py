"""The use cases, as plain blocking calls. The window and the commands both go through them."""
