"""The report beside the images: its draft, forms, clock face and signing."""
