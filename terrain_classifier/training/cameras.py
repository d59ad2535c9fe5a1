"""The same scene through another camera, so that a model learns the ground and not the camera."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array

LEVELS = np.linspace(0, 1, 256)[:, None]


def smooth_noise(rng: np.random.Generator, height: int, width: int, rows: int, columns: int) -> Array:
    """Return a float32 field of about unit deviation with `rows` × `columns` bumps."""
    return cv2.resize(rng.standard_normal((rows, columns), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def blob(rng: np.random.Generator, height: int, width: int) -> Array:
    """Return a field that is positive over one or a few ragged pools, flattened as on ground seen at a slant."""
    if rng.random() < 0.5:
        columns = int(rng.integers(2, 5))
        field = smooth_noise(rng, height, width, int(columns * rng.uniform(0.8, 2.5)) + 1, columns)
    else:
        y, x = (np.linspace(0, 1, n, dtype=np.float32) - np.float32(rng.uniform(0.2, 0.9)) for n in (height, width))
        field = -4 * np.hypot((y[:, None] + np.float32(rng.normal(0, 0.3)) * x) * np.float32(rng.uniform(0.7, 2.2)), x)
        field += 0.25 * smooth_noise(rng, height, width, 5, 5)
    for bumps in (14, 50):
        field += np.float32(rng.uniform(0.3, 3) / bumps) * smooth_noise(rng, height, width, 3 * bumps // 2, bumps)
    return field - np.float32(np.quantile(field[::4, ::4], rng.uniform(0.35, 0.9)))


def recoloured(rgb: Array, rng: np.random.Generator, strength: float) -> Array:
    """Return a material in another shade of the same brightness, so that its colour is no shortcut to its class."""
    saturation = 1 + strength * rng.uniform(-0.6, 0.2)
    gains = np.exp(strength * (rng.normal(0, 0.1) * np.array([1, 0.15, -1]) + rng.normal(0, 0.025, 3)))
    return cv2.transform(rgb, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3))


def _tone(rgb: Array, rng: np.random.Generator, strength: float) -> Array:
    """Change saturation, hue, white balance, exposure, gamma and contrast."""
    saturation = np.exp(rng.normal(-0.1, 0.4) * strength)
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.04 * strength, (3, 3))
    mix += (1 - mix.sum(axis=1, keepdims=True)) / 3
    gains = np.exp(strength * (rng.normal(0, 0.07, 3) + rng.normal(0, 0.22)))
    curve = (LEVELS * gains) ** np.exp(rng.normal(0, 0.2) * strength)
    haze = rng.uniform(0, 0.55) * strength * (rng.random() < 0.3)
    curve = curve * (1 - haze) + haze * rng.uniform(0.25, 0.7)
    return cv2.LUT(cv2.transform(rgb, mix), (255 * curve.clip(0, 1)).round().astype(np.uint8)[None])


def _exposed(rgb: Array, rng: np.random.Generator) -> Array:
    """Brighten a dark view, as automatic exposure would."""
    gain = rng.uniform(80, 140) / (np.mean(cv2.mean(rgb)[:3]) + 1)
    return cv2.convertScaleAbs(rgb, alpha=float(np.clip(gain, 1, 4)))


def _light(rgb: Array, rng: np.random.Generator) -> Array:
    """Add a lens's uneven colour shading, or cast shadows."""
    height, width = rgb.shape[:2]
    if rng.random() < 0.5:
        gains = np.exp(rng.normal(0, 0.13, (2, 3, 3)) + rng.normal(0, 0.12, (2, 3, 1))).astype(np.float32)
        gain = cv2.resize(gains, (width, height))
    else:
        shade = (blob(rng, height, width) * rng.uniform(2, 20)).clip(0, 1) * np.float32(rng.uniform(0.25, 0.65))
        gain = cv2.merge([1 - shade, 1 - 0.96 * shade, 1 - 0.88 * shade])  # shade is lit by the blue sky
    return cv2.multiply(rgb, gain, dtype=cv2.CV_8U)


def _sensor(rgb: Array, rng: np.random.Generator) -> Array:
    """Blur or sharpen, add noise, and compress."""
    focus = rng.random()
    if focus < 0.2:
        rgb = cv2.GaussianBlur(rgb, (5, 5), sigmaX=rng.uniform(0.3, 1.0), sigmaY=rng.uniform(0.3, 1.2))
    elif focus < 0.4:
        amount = rng.uniform(0.3, 1.5)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (3, 3), 0), -amount, 0)
    if rng.random() < 0.2:
        grain = int(rng.integers(1, 9))
        rgb = cv2.add(rgb, rng.integers(-grain, grain + 1, rgb.shape, np.int16), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        rgb = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return rgb


def _dried(rgb: Array, rng: np.random.Generator) -> Array:
    """Turn what is green to straw or brown."""
    red, green, blue = cv2.split(rgb)
    greenness = cv2.subtract(green, cv2.max(red, blue)) // 2 + cv2.subtract(green, red) // 2
    gains = rng.uniform(0.7, 2.2), rng.uniform(-0.2, 0.4), rng.uniform(0, 1)
    return cv2.merge([cv2.addWeighted(c, 1, greenness, g, 0) for c, g in zip((red, green, blue), gains, strict=True)])


def _street_light(rgb: Array, rng: np.random.Generator) -> Array:
    """Light the scene with a dim lamp, most often an orange one, that shows colours poorly."""
    warmth, saturation = rng.uniform(-0.3, 1.2), rng.uniform(0.3, 1)
    gains = rng.uniform(0.5, 1.1) * np.exp(warmth * np.array([0.15, -0.2, -0.9]) + rng.normal(0, 0.04, 3))
    return cv2.transform(rgb, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3))


def smeared(rgb: Array, rng: np.random.Generator) -> Array:
    """Blur by motion along a line, or by poor focus."""
    if rng.random() < 0.35:
        return cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.8, 2))
    angle = rng.uniform(0, np.pi) if rng.random() < 0.5 else rng.normal(np.pi / 2, 0.15)
    x, y = (rng.uniform(1.2, 5.4) * np.array([np.cos(angle), np.sin(angle)])).round().astype(int).tolist()
    kernel = cv2.line(np.zeros((11, 11), np.float32), (5 - x, 5 - y), (5 + x, 5 + y), 1)
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def harsher(rgb: Array, rng: np.random.Generator, chance: float) -> Array:
    """Return the scene in a dry season, under street light or blurred, each with that `chance`."""
    for change, odds in ((_dried, 1), (_street_light, 0.6), (smeared, 1)):
        if rng.random() < odds * chance:
            rgb = change(rgb, rng)
    return rgb


def another_camera(rgb: Array, rng: np.random.Generator, strength: float) -> Array:
    """Return `rgb` as a random camera might have taken it. A `strength` of 0 changes nothing."""
    if rng.random() < 0.6 * strength:
        rgb = _exposed(rgb, rng)
    if rng.random() < 0.35 * strength:
        rgb = _light(rgb, rng)
    if rng.random() < 0.85 * strength:
        rgb = _tone(rgb, rng, strength)
    if rng.random() < 0.03 * strength:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return _sensor(rgb, rng) if rng.random() < strength else rgb
