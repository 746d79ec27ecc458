"""Render reports and statistics as prose, PDF, DICOM and spreadsheets."""
