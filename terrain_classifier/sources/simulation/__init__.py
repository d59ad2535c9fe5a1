"""A simulated drive with known truth. It shows and tests the pipeline, and says nothing of accuracy."""
