"""Baselines that a detector is compared with: tile classifiers and a counter."""
