"""The same eye as another camera might have shown it, so that training cannot lean on the camera."""

from dataclasses import replace

import cv2
import numpy as np

from retina.imaging.field import Field

# How often each thing happens.
_KEEPS_DETAIL = 0.6
_FEIGNS_DETAIL = 0.25  # A small file passes for a large, soft one, so that having detail is no class's mark.
_MOVED = 0.7  # Resampling hides a file's own noise and JPEG blocks, so not every view has it.
_NARROWED, _CLIPPED = 0.12, 0.12
_FILM, _DIM = 0.15, 0.12
_COMPRESSED = 0.5
_LANDMARK_MISSED = 0.03

_LANDMARK_ERROR = 0.005  # of the side
_GREY = np.array([[0.3, 0.5, 0.2]] * 3)
_LEVELS = np.arange(256.0)[:, None, None]
# The least and greatest mean red, green and blue. Film's red may be burnt out, and its blue nearly black.
_FILM_COLOURS = ((170, 80, 3), (290, 160, 80))
_DIM_COLOURS = ((70, 28, 2), (150, 65, 25))


def another_camera(field: Field, rng: np.random.Generator) -> Field:
    """A random view: angle, magnification, frame, focus, colour, exposure, noise and compression all change.

    The view keeps the field's `box`, and its landmarks move with the picture.
    """
    side = len(field.mask)
    has_detail = rng.random() < (_FEIGNS_DETAIL if field.detail is None else _KEEPS_DETAIL)
    picture = field.detail if field.detail is not None and has_detail else field.pixels
    mask: np.ndarray = field.mask.view(np.uint8)
    mean_colour = np.array(cv2.mean(field.pixels, mask)[:3])

    motion: np.ndarray = np.eye(2, 3)
    if rng.random() < _MOVED:
        motion = cv2.getRotationMatrix2D((0.5, 0.5), rng.uniform(-20, 20), np.exp(rng.uniform(-0.12, 0.14)))
        picture = _moved(picture, motion, cv2.INTER_CUBIC)
        mask = cv2.erode(_moved(mask, motion, cv2.INTER_NEAREST), np.ones((5, 5), np.uint8), borderValue=(0,))
    mask = _framed(mask, rng)

    picture = _refocused(picture, side, rng)
    picture = _recoloured(picture, mean_colour, rng)
    picture = _recorded(picture, rng)
    pixels = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA) if has_detail else picture
    view = replace(
        field, pixels=cv2.copyTo(pixels, mask), mask=mask.view(bool), detail=picture if has_detail else None
    )
    return _with_moved_landmarks(view, motion, rng)


def _moved(image: np.ndarray, motion: np.ndarray, interpolation: int) -> np.ndarray:
    """`motion` (2, 3) acts on fractions of the side, so that it suits any resolution."""
    height, width = image.shape[:2]
    to_fractions = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    in_pixels = np.linalg.inv(to_fractions) @ np.vstack([motion, [0, 0, 1]]) @ to_fractions
    return cv2.warpAffine(image, in_pixels[:2], (width, height), flags=interpolation)


def _framed(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sometimes a narrower field, or one whose top and bottom are cut off."""
    side, frame = len(mask), np.ones_like(mask)
    if rng.random() < _NARROWED:
        frame = cv2.circle(0 * frame, (side // 2, side // 2), round(rng.uniform(0.34, 0.46) * side), (1,), -1)
    if rng.random() < _CLIPPED:
        cut = round(rng.uniform(0.05, 0.2) * side)
        frame[:cut] = frame[side - cut :] = 0
    return mask & frame


def _refocused(picture: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    softness = rng.uniform(-0.7, 1.0)  # Below zero it sharpens.
    sigma = rng.uniform(0.8, 1.3) * (len(picture) / side) ** 0.5
    return cv2.addWeighted(picture, 1 - softness, cv2.GaussianBlur(picture, (7, 7), sigma), softness, 0)


def _recoloured(picture: np.ndarray, mean_colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    kind = rng.random()
    if kind < _FILM:
        contrast = rng.uniform(1.0, 1.7) * np.exp(rng.normal(0, 0.15, 3)) * (rng.uniform(0.4, 1), 1, 1)
        return _toned(picture, mean_colour, rng.uniform(*_FILM_COLOURS), contrast)
    if kind < _FILM + _DIM:
        contrast = rng.uniform(0.6, 1.1) * np.exp(rng.normal(0, 0.1, 3))
        return _toned(picture, mean_colour, rng.uniform(*_DIM_COLOURS), contrast)
    saturation = rng.uniform(0.55, 1.25)
    gains = np.exp(rng.normal(0, [0.2, 0.12, 0.3]) + rng.normal(-0.08, 0.15))
    picture = cv2.transform(picture, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _GREY))
    gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3))
    return cv2.LUT(picture, np.rint(255 * (_LEVELS / 255) ** gamma).astype(np.uint8))


def _toned(picture: np.ndarray, mean: np.ndarray, wanted: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Each channel through a power curve that takes its `mean` to `wanted`."""
    curves = wanted * ((_LEVELS + 4) / (mean + 4)) ** contrast
    return cv2.LUT(picture, np.rint(np.minimum(curves, 255)).astype(np.uint8))


def _recorded(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a sensor's noise, and sometimes as a JPEG."""
    import simplejpeg

    words = rng.bit_generator.random_raw(picture.size // 8 + 1)  # several times faster than `rng.bytes`
    noise = np.asarray(words).view(np.uint8)[: picture.size].reshape(picture.shape)
    span = rng.uniform(0, 5)  # grey levels
    picture = cv2.addWeighted(picture, 1, noise, span / 255, -span / 2)
    if rng.random() < _COMPRESSED:
        quality = int(rng.integers(60, 96))
        picture = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(picture, quality, colorsubsampling="420"))
    return picture


def _with_moved_landmarks(view: Field, motion: np.ndarray, rng: np.random.Generator) -> Field:
    """They are a little off, as found ones are, and lost if they leave the frame."""

    def moved(landmark: tuple[float, float] | None) -> tuple[float, float] | None:
        if landmark is None or rng.random() < _LANDMARK_MISSED:
            return None
        place = motion @ [*view.from_original(landmark), 1] + rng.normal(0, _LANDMARK_ERROR, 2)
        column, row = np.floor(place * len(view.mask)).astype(int)
        if not ((place >= 0).all() and (place < 1).all() and view.mask[row, column]):
            return None
        x, y = view.to_original(place).tolist()
        return x, y

    if (anatomy := view.anatomy) is None:
        return view
    return replace(view, anatomy=replace(anatomy, fovea=moved(anatomy.fovea), disc=moved(anatomy.disc)))
