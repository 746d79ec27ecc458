"""Sizes past which input is refused. All are far above real use."""

FILE_BYTES = 4 * 2**30
HEADER_BYTES = 256 * 2**20
FRAMES = 100_000
FRAME_PIXELS = 100_000_000
PAGES = 30
PAGE_PIXELS = 500_000_000
NESTING = 32
TABLE_BYTES = 100 * 2**20
TABLE_ROWS = 200_000
