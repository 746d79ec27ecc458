"""Train the finder, which tells lesions from normal tissue, and fit what rests on it."""
