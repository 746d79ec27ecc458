"""The Research page, which reviews and releases an export."""
