"""Answers from a result folder: observations, counts, change and the report."""
