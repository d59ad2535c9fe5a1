"""The feature network of `cnn_forest`. The only package that imports PyTorch."""
