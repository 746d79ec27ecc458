"""Train and calibrate the BI-RADS ensemble."""
