"""Read a photo of a paper report: find its panels, turn them upright, restore them and classify them."""
