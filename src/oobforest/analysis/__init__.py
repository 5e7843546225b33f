"""Questions put to a fitted model: importance, tuning, calibration and thresholds."""
