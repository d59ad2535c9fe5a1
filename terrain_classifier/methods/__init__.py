"""The classifiers at run time, and the model format."""
