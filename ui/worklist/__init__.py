"""The lists of studies: the worklist, the PACS search and the saved reports."""
