"""Real-time terrain classification for outdoor robots."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from terrain_classifier.methods.classifier import Classifier

__all__ = ["Classifier"]


def __getattr__(name: str) -> Any:
    """Import `Classifier` on first use, so that `--help` does not wait for OpenCV."""
    if name == "Classifier":
        from terrain_classifier.methods.classifier import Classifier

        return Classifier
    raise AttributeError(name)
