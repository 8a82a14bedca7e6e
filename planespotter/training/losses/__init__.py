"""Each detection head's target encoding and loss."""
