"""Turn DICOM, video and photos into frames with a scale."""
