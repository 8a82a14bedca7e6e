"""Records, output columns and the model's configuration."""
