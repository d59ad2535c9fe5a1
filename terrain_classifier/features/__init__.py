"""Image features as plain array functions, computed once per frame."""
