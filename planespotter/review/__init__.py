"""Reviewers' decisions: storing them, applying them, and a review session."""
