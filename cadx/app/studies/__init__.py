"""Get studies into the workspace, and list, view and analyse them."""
