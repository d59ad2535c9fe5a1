"""Replay, scores, reports and timing."""
