"""Scores as probabilities: log odds, and Platt scaling."""

import numpy as np

from planespotter.schemas.arrays import Floats, Mask

_LEAST_SCORE = 1e-5  # stored scores are rounded, some to 1


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2


def logit(scores: Floats | float) -> Floats:
    scores = np.clip(scores, _LEAST_SCORE, 1 - _LEAST_SCORE)
    return np.log(scores / (1 - scores))


def fit_odds(scores: Floats, hits: Mask) -> Floats:
    """Return the slope and offset that best turn the scores' log odds into the hits'."""
    inputs = np.column_stack([logit(scores), np.ones(len(scores))])
    unchanged, fit = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(30):  # Newton's method, with a weak pull towards no change that keeps it finite
        odds = sigmoid(inputs @ fit)
        curvature = (inputs.T * odds * (1 - odds)) @ inputs + np.eye(2)
        fit -= np.linalg.solve(curvature, inputs.T @ (odds - hits) + fit - unchanged)
    return fit
