"""Synthetic aircraft and distractors, rendered on real or generated ground."""
