"""Transforms, the camera model, the ground, and projection onto it."""
