"""Scoring detections against ground truth: matching, metrics, calibration and plots."""
