"""Answers drawn from a result folder: counts, change, and what review yields."""
