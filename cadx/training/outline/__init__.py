"""Train the outline network and the heads that rest on it."""
