"""The window. It shows state and takes input; all work is done by cadx.app, off the Qt thread."""
