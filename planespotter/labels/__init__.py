"""Read labels as people export them, for training and for evaluation alike."""
