"""The image viewer: panes, the canvas, clips and thumbnails."""
