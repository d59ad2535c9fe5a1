"""Errors that a user can fix. Each message names the cause and, where there is one, the remedy."""


class TerrainError(Exception):
    """The base of every expected failure. The shells show its message without a traceback."""


class SettingsError(TerrainError):
    """A setting, profile, recipe or label map is wrong."""


class ModelError(TerrainError):
    """A model is missing, damaged or too large."""


class InputError(TerrainError):
    """An image, video, bag or data set cannot be used."""


class GeometryError(TerrainError):
    """A calibration or transform cannot be used."""


class CalibrationError(GeometryError):
    """A calibration does not describe its images."""


class NotYetError(GeometryError):
    """A transform is missing, and may still arrive."""


class NoCalibrationError(NotYetError):
    """A calibration is missing, and may still arrive."""


class MapError(TerrainError):
    """A site's map cannot be saved, or opened."""
