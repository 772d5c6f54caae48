"""Texts that were written blind and labelled by a model, and how masking, the gate and `learn` do on them."""
