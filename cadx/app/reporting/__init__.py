"""Draft and sign reports, render their documents, and deliver them."""
