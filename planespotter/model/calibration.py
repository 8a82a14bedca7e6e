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
    return fit_logistic(inputs, hits, np.array([1.0, 0.0]))


def fit_logistic(inputs: Floats, hits: Mask, prior: Floats, weights: Floats | float = 1) -> Floats:
    """Return a logistic regression's coefficients. A weak pull to `prior` keeps them finite."""
    fit, weighted = np.zeros(len(prior)), inputs.T * weights
    for _ in range(30):  # Newton's method
        odds = sigmoid(inputs @ fit)
        curvature = (weighted * odds * (1 - odds)) @ inputs + np.eye(len(prior))
        fit -= np.linalg.solve(curvature, weighted @ (odds - hits) + fit - prior)
    return fit
