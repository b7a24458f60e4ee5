"""The same eye as another camera might have shown it, so that training cannot lean on the camera."""

from dataclasses import replace

import cv2
import numpy as np

from retina.data.synthetic.changes import compress
from retina.imaging.field import Field

# How often each thing happens.
_KEEPS_DETAIL = 0.6
_FEIGNS_DETAIL = 0.25  # A small file passes for a large, soft one, so that having detail is no class's mark.
_MOVED = 0.7  # Resampling hides a file's own noise and JPEG blocks, so not every view has it.
_NARROWED, _CLIPPED = 0.12, 0.12
_FILM, _DIM = 0.13, 0.12
_DUSTY = 0.8  # of film only: on every camera, dust would teach a model to ignore microaneurysms
_COMPRESSED = 0.5
_COPY_MOVED, _COPY_COMPRESSED = 0.25, 0.85
_LANDMARK_MISSED = 0.03

_LANDMARK_ERROR = 0.005  # of the side
_GREY = np.array([[0.3, 0.5, 0.2]] * 3)
_LEVELS = np.arange(256.0)[:, None, None]
# The least and greatest mean red, green and blue. Film's red may be burnt out, and its blue nearly black.
_FILM_COLOURS = ((170, 80, 3), (290, 145, 80))
_DIM_COLOURS = ((70, 28, 2), (150, 65, 25))


def another_camera(field: Field, rng: np.random.Generator) -> Field:
    """A random view: angle, magnification, frame, focus, colour, exposure, noise and compression all change.

    The view keeps the field's `box`, and its landmarks move with the picture.
    """
    side = len(field.mask)
    has_detail = rng.random() < (_FEIGNS_DETAIL if field.detail is None else _KEEPS_DETAIL)
    picture = field.detail if field.detail is not None and has_detail else field.pixels
    picture, mask, motion = _aimed(picture, field.mask, rng, chance=_MOVED, zooms=(-0.12, 0.16))
    mask = _framed(mask, rng)

    mean_colour = np.array(cv2.mean(field.pixels, field.mask.view(np.uint8))[:3])
    kind = rng.random()
    picture = _refocused(picture, side, rng)
    if kind < _FILM and rng.random() < _DUSTY:
        picture = _dusty(picture, rng)
    recolour = _on_film if kind < _FILM else _dimmed if kind < _FILM + _DIM else _tinted
    picture = recolour(picture, mean_colour, rng)
    picture = _noisy(picture, rng)
    if rng.random() < _COMPRESSED:
        picture = _compressed(picture, rng)
    return _with_moved_landmarks(_showing(field, picture, mask, has_detail), motion, rng)


def another_copy(field: Field, rng: np.random.Generator) -> Field:
    """The same photograph saved again, perhaps turned: whatever it showed, the copy shows too."""
    has_detail = field.detail is not None
    picture = field.pixels if field.detail is None else field.detail
    picture, mask, motion = _aimed(picture, field.mask, rng, chance=_COPY_MOVED, zooms=(-0.03, 0.03))
    picture = _through(picture, _LEVELS * np.exp(rng.normal(0, 0.05, 3) + rng.normal(0, 0.08)))
    if rng.random() < _COPY_COMPRESSED:
        picture = _compressed(picture, rng)
    return _with_moved_landmarks(_showing(field, picture, mask, has_detail), motion, rng, missed=0)


def _showing(field: Field, picture: np.ndarray, mask: np.ndarray, has_detail: bool) -> Field:
    pixels = cv2.resize(picture, mask.shape, interpolation=cv2.INTER_AREA) if has_detail else picture
    return replace(
        field, pixels=cv2.copyTo(pixels, mask), mask=mask.view(bool), detail=picture if has_detail else None
    )


def _aimed(
    picture: np.ndarray, mask: np.ndarray, rng: np.random.Generator, chance: float, zooms: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture and its uint8 mask, perhaps turned and magnified, and the motion. `zooms` are logs."""
    mask = mask.view(np.uint8)
    if rng.random() >= chance:
        return picture, mask, np.eye(2, 3)
    motion = cv2.getRotationMatrix2D((0.5, 0.5), rng.uniform(-20, 20), np.exp(rng.uniform(*zooms)))
    mask = cv2.erode(_moved(mask, motion, cv2.INTER_NEAREST), np.ones((5, 5), np.uint8), borderValue=(0,))
    return _moved(picture, motion, cv2.INTER_CUBIC), mask, motion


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


def _dusty(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sharp grey specks, as on a scanned slide. Unless it has seen them, a model takes them for bleeding."""
    light: np.ndarray = np.full(picture.shape[:2], 255, np.uint8)
    unit, darkest = len(picture) / 512, rng.uniform(0.3, 0.85)
    for place in rng.random((int(6 * 20 ** rng.random()), 2)) * light.shape[::-1]:
        axes = unit * rng.lognormal(0, 0.4) * np.array([1, 1 + rng.exponential(0.7)])
        level = 255 * (1 - darkest * rng.uniform(0.25, 1))
        cv2.ellipse(light, (place.tolist(), axes.tolist(), rng.uniform(0, 180)), (level,), -1)
    light = cv2.GaussianBlur(light, (5, 5), unit * rng.uniform(0.4, 0.8))
    return cv2.multiply(picture, cv2.merge([light] * 3), scale=1 / 255)


def _on_film(picture: np.ndarray, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    contrast = rng.uniform(1.0, 1.7) * np.exp(rng.normal(0, 0.15, 3)) * (rng.uniform(0.4, 1), 1, 1)
    wanted = rng.uniform(*_FILM_COLOURS)
    picture = _toned(picture, mean, wanted, contrast)
    # On film a bright spot may gain no blue, or lose some, and so be pure yellow.
    held_back = rng.uniform(0, 0.6)
    mixing = np.eye(3, 4)
    mixing[2, 1::2] = -held_back, held_back * wanted[1]
    return cv2.transform(picture, mixing)


def _dimmed(picture: np.ndarray, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    contrast = rng.uniform(0.6, 1.1) * np.exp(rng.normal(0, 0.1, 3))
    return _toned(picture, mean, rng.uniform(*_DIM_COLOURS), contrast)


def _tinted(picture: np.ndarray, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = rng.uniform(0.55, 1.35)
    gains = np.exp(rng.normal(0, [0.2, 0.12, 0.3]) + rng.normal(-0.08, 0.15))
    picture = cv2.transform(picture, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _GREY))
    gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3))
    return _through(picture, 255 * (_LEVELS / 255) ** gamma)


def _toned(picture: np.ndarray, mean: np.ndarray, wanted: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Each channel through a power curve that takes its `mean` to `wanted`."""
    return _through(picture, wanted * ((_LEVELS + 4) / (mean + 4)) ** contrast)


def _through(picture: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """`curves` (256, 1, 3) give each channel's new levels."""
    return cv2.LUT(picture, np.rint(np.minimum(curves, 255)).astype(np.uint8))


def _noisy(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    words = rng.bit_generator.random_raw(picture.size // 8 + 1)  # several times faster than `rng.bytes`
    noise = np.asarray(words).view(np.uint8)[: picture.size].reshape(picture.shape)
    span = rng.uniform(0, 5)  # grey levels
    return cv2.addWeighted(picture, 1, noise, span / 255, -span / 2)


def _compressed(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return compress(picture, int(rng.integers(60, 96)))


def _with_moved_landmarks(
    view: Field, motion: np.ndarray, rng: np.random.Generator, missed: float = _LANDMARK_MISSED
) -> Field:
    """They are a little off, as found ones are, and lost if they leave the frame."""

    def moved(landmark: tuple[float, float] | None) -> tuple[float, float] | None:
        if landmark is None or rng.random() < missed:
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
