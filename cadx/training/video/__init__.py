"""Train and measure the video model."""
