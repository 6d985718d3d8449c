"""Frozen one-step depth denoisers, each with its own latent space."""
