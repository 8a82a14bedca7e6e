"""How each head learns: `encode` makes a crop's target from its boxes, and `loss` scores it."""
