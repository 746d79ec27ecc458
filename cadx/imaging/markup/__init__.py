"""Read what the sonographer put on an image, and what the scanner reported: labels and measurements."""
