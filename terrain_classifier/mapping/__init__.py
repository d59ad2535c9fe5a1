"""From patches in an image to costs on the ground."""
