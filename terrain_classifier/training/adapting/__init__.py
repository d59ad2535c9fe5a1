"""Adapting a model to a site: reading it, deciding what its patches are, refitting the head, and checking that."""
