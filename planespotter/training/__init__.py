"""Training: labels, synthetic data, sampling, losses, hard-negative mining and tuning."""
