"""Each backbone takes pixels, and gives feature maps with cells of 8 and of 16 px."""
