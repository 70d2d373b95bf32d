"""Image mathematics. Pictures are float tensors [B, C, H, W], sRGB, from 0 to 1."""
