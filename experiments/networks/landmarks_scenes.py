"""Training pictures for the landmark network: real eyes in made-up frames, light and disease.

Positions are complex numbers x + iy. No ultra-widefield photograph is trained on; they are simulated.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from sklearn.datasets import load_sample_images

from retina.data.synthetic import damage, scars
from retina.imaging.anatomy.sketch import SIDE, draw_sketch, planes
from retina.imaging.load import load_rgb
from retina.imaging.outline import find_outline

FUNDUS, WIDEFIELD, OTHER = range(3)
STORED = 256
MIDDLE = (1 + 1j) * SIDE / 2
UNKNOWN = complex(np.nan, np.nan)
_Y, _X = np.indices((SIDE, SIDE), np.float32) + 0.5
_PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket", "hubble_deep_field")
_DAMAGES = (*damage.HIDING.values(), damage.rim_shadow, damage.rim_shadow, damage.rim_glare, scars.scar)
_TEXTURES = ("brick", "grass", "gravel", "page", "camera", "coins", "moon")


@dataclass
class Eye:
    """Positions are fractions of the side of `rgba`, whose fourth channel is the lit region."""

    path: str
    rgba: np.ndarray
    corner: complex
    extent: float
    side: str = ""
    fovea: complex = UNKNOWN
    disc: complex = UNKNOWN

    @property
    def is_labelled(self):
        return not np.isnan(self.fovea)


def read_eye(data: Path, path: str, side: str) -> Eye:
    rgb = load_rgb(data / path)
    sketch = draw_sketch(rgb, find_outline(rgb).hull, STORED)
    rgba = np.dstack([sketch.rgb, 255 * cv2.erode(sketch.mask, np.ones((3, 3), np.uint8))])
    return Eye(path, rgba, complex(*sketch.corner), sketch.extent, side)


def place(rgba, start, turn, mirrored, end=MIDDLE):
    """Warp so that `start`, a fraction of the source, lands on `end`. `turn` scales and rotates.

    Returns the picture, and the function that takes a point of the source there.
    """

    def move(point):
        return end + turn * (-(point - start).conjugate() if mirrored else point - start)

    while abs(turn) < 0.53 * len(rgba):
        rgba = cv2.resize(rgba, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    pixel = 1 / len(rgba)
    origin, along, down = (move(pixel * (0.5 + 0.5j + step)) - 0.5 - 0.5j for step in (0, 1, 1j))
    columns = np.array([along - origin, down - origin, origin])
    matrix = np.array([columns.real, columns.imag])
    return cv2.warpAffine(rgba, matrix, (SIDE, SIDE)), move


class Scenes:
    """Draws one example at a time. Costly textures are made once and reused."""

    def __init__(self, outliers, rng):
        self.rng = rng
        self.clouds = [self._cloud(rng.choice([3, 4, 6])) for _ in range(200)]
        self.mottles = [self._cloud(12) + 0.7 * self._cloud(rng.choice([24, 48])) for _ in range(200)]
        self.grain = [rng.standard_normal((SIDE, SIDE, 3), np.float32) for _ in range(20)]
        self.choroids = [self._choroid() for _ in range(60)]
        self.peripheries = [self._periphery() for _ in range(150)]
        photographs = [getattr(skimage.data, name)() for name in _PHOTOGRAPHS + _TEXTURES]
        photographs += load_sample_images().images
        self.others = [self._stored(photograph) for photograph in photographs] * 8
        self.others += [eye.rgba for eye in outliers] * 12
        self.others += [self._stored(self._external_eye()) for _ in range(200)]

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def chance(self, probability):
        return self.rng.random() < probability

    def between(self, low, high):
        return low + (high - low) * self.rng.random()

    def jitter(self, deviation):
        return deviation * complex(*self.rng.standard_normal(2))

    def other(self):
        """Planes, fovea, disc, whether it is a right eye, and the view, as from `eye`."""
        turn = SIDE * self.between(1.05, 1.8) * self._rotation()
        rgba, _ = place(self.pick(self.others), 0.5 + 0.5j + self.jitter(0.05), turn, self.chance(0.5))
        rgb = self._expose(rgba[..., :3].astype(np.float32))
        return planes(rgb, self._frame()), UNKNOWN, UNKNOWN, np.nan, OTHER

    def eye(self, eye):
        kind = "own"
        if eye.is_labelled:
            kinds = ["own"] * 17 + ["reframed"] * 16 + ["astray"] * 5 + ["wide"] * 6 + ["montage"] * 2
            kind = self.pick(kinds)
        rotation, mirrored = self._rotation(), self.chance(0.5)
        start, zoom = self._aim(eye, kind)
        rgba, move = place(eye.rgba, start, SIDE * zoom * rotation, mirrored)
        fovea, disc = move(eye.fovea), move(eye.disc)
        rgb, lit = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB).astype(np.float32), rgba[..., 3]

        mask = (lit > 200).view(np.uint8) if kind == "own" else self._frame()
        lit = (lit > 250).astype(np.float32)
        if kind in ("wide", "montage"):
            rgb = self._widefield(rgb, lit, SIDE * zoom)
        elif kind != "own":
            rgb = self._widen(rgb, lit)
        if eye.is_labelled and kind in ("own", "reframed") and self.chance(0.15):
            spoilt = self.pick(_DAMAGES)(cv2.convertScaleAbs(rgb), fovea, abs(disc - fovea), self.rng)
            rgb = spoilt.astype(np.float32)
        elif eye.is_labelled and self.chance(0.8):
            self._afflict(rgb, fovea, disc)
        if kind == "montage":
            is_pasted = self.chance(0.6)
            mask = self._montage(rgb, eye if is_pasted else None)
            if is_pasted:
                return planes(self._expose(rgb), mask), UNKNOWN, UNKNOWN, np.nan, WIDEFIELD
        elif self.chance(0.6 if kind == "wide" else 0.03):
            self._lids(rgb)

        towards_disc = disc - fovea
        if not eye.is_labelled:
            towards_disc = (
                {"right": 1, "left": -1, "": UNKNOWN}[eye.side] * rotation * (-1 if mirrored else 1)
            )
        is_level = abs(towards_disc.real) > 0.5 * abs(towards_disc)
        right_eye = float(towards_disc.real > 0) if is_level else np.nan
        view = WIDEFIELD if kind in ("wide", "montage") else FUNDUS
        return planes(self._expose(rgb), mask), fovea, disc, right_eye, view

    def _aim(self, eye, kind):
        """The point of the source that the camera looks at, and the magnification."""
        axis = eye.disc - eye.fovea
        if kind == "own":
            return 0.5 + 0.5j + self.jitter(0.012), self.between(0.97, 1.08)
        if kind == "reframed":
            start, spans = eye.fovea + axis * (self.between(-0.1, 0.6) + self.jitter(0.17)), (0.23, 0.72)
        elif kind == "astray":
            start, spans = eye.fovea + axis * (self.between(0.3, 1.3) + self.jitter(0.55)), (0.3, 0.85)
        else:
            start = eye.fovea + axis * (0.4 + self.jitter(0.35))
            spans = (0.07, 0.195) if kind == "wide" else (0.14, 0.29)
        return start, np.exp(self.between(*np.log(spans))) / abs(axis)

    def _rotation(self):
        angle = self.between(-np.pi, np.pi) if self.chance(0.15) else self.rng.normal(0, 0.15)
        return np.exp(1j * (angle + np.pi * self.chance(0.25)))

    def _widen(self, rgb, lit):
        """Fade the photograph into a made-up periphery of its own colour."""
        small = cv2.resize(cv2.merge([rgb * _thrice(lit), lit]), (16, 16), interpolation=cv2.INTER_AREA)
        spread = cv2.GaussianBlur(small, (7, 7), 1.2) + 0.03 * small.mean(axis=(0, 1)) + 1e-6
        beyond = cv2.resize(spread[..., :3] / spread[..., 3:], (SIDE, SIDE))
        beyond *= _thrice(1 + self.pick(self.peripheries) * self.between(0.3, 1.1))
        return beyond + _thrice((2 * cv2.blur(lit, (9, 9)) - 1).clip(0) * lit) * (rgb - beyond)

    def _widefield(self, rgb, lit, diameter):
        """The photograph's detail without its own light, so that no seam gives the simulation away."""
        near, seam = ((int(diameter * share) | 1,) * 2 for share in (self.between(0.2, 0.4), 0.25))
        ground = cv2.blur(rgb * _thrice(lit), near) / _thrice(cv2.blur(lit, near) + 1e-4)
        inside = (2.2 * cv2.blur(lit, seam) - 1.2).clip(0) * lit
        detail = _thrice(inside * self.between(0.6, 1.5)) * ((rgb + 6) / (ground + 6) - 1)
        vessels = (1 - inside) * self.pick(self.peripheries) * self.between(0.1, 0.8)
        choroid = self.pick(self.choroids) * self.pick([0.01, 0.03, 0.06, 0.12])
        red = 0.6 * vessels + choroid + 0.12 * self.pick(self.clouds)
        green = vessels + 0.5 * choroid + 0.12 * self.pick(self.clouds)
        if self.chance(0.4):  # scanning cameras leave bands and reflections near the middle
            glow = np.exp(-(((_Y - self.between(45, 83)) / self.between(3, 12)) ** 2))
            glow *= np.exp(-(((_X - self.between(45, 83)) / self.pick([4, 8, 50, 80])) ** 2))
            green += glow * self.between(0.1, 0.6)
        usual = cv2.mean(rgb, lit.astype(np.uint8))[:3]
        return cv2.transform(np.maximum(1 + detail + cv2.merge([red, green, green]), 0), np.diag(usual))

    def _choroid(self):
        """Streaks that fan out from near the middle, and grow stronger away from it."""
        offset = _X + 1j * _Y - MIDDLE - self.jitter(10)
        pattern = self.rng.standard_normal((self.rng.integers(6, 30), self.rng.integers(50, 160)), np.float32)
        around = (np.angle(offset) / (2 * np.pi) + 0.5) * pattern.shape[1] + 0.7 * self.pick(self.mottles)
        outwards = np.abs(offset).astype(np.float32) / 100
        places = around.astype(np.float32), outwards * len(pattern)
        streaks = cv2.remap(pattern, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return streaks * (3 * outwards).clip(0, 1.2) * np.exp(0.5 * self.pick(self.clouds))

    def _frame(self):
        """A circle, one clipped on two or four sides, an ellipse or a rectangle."""
        mask = np.zeros((SIDE, SIDE), np.uint8)
        radius = 63 if self.chance(0.55) else round(self.between(64, 92))
        height = radius if self.chance(0.85) else round(radius * self.between(0.75, 1.3))
        cv2.ellipse(mask, (64, 64), (radius, height), 0, 0, 360, 1, -1)
        if self.chance(0.5):
            cut = round(self.between(1, 22))
            mask[:cut] = mask[-cut:] = 0
        return mask.T.copy() if self.chance(0.15) else mask

    def _montage(self, rgb, pasted):
        """Leaves overlapping round fields in `rgb`, each a copy of `pasted` if given. Returns their hull."""
        count = self.pick([2, 2, 3, 4, 5, 7])
        radius = self.between(36, 44) if count < 4 else self.between(26, 36)
        first = self.rng.normal(0, 0.15) if count == 2 else self.between(0, 7)
        union = np.zeros((SIDE, SIDE), np.uint8)
        angles = first + 2 * np.pi * np.arange(count) / count
        centres = [MIDDLE + (64 - radius) * np.exp(1j * angle) + self.jitter(1.5) for angle in angles]
        for centre in centres + ([MIDDLE] if count > 3 else []):
            if pasted:
                rgba, _ = place(
                    pasted.rgba, 0.5 + 0.5j, 2 * radius * self._rotation(), self.chance(0.5), centre
                )
                is_lit = rgba[..., 3] > 200
                rgb[is_lit], union[is_lit] = rgba[is_lit, :3] * self.between(0.85, 1.15), 1
            else:
                cv2.circle(union, (round(centre.real), round(centre.imag)), round(radius), 1, -1)
        rgb *= union[..., None]
        return cv2.fillConvexPoly(union.copy(), cv2.convexHull(cv2.findNonZero(union)), 1)

    def _afflict(self, rgb, fovea, disc):
        """Scars, blood, shadows and glare, so that the vessels have to tell where the landmarks are."""
        span = abs(disc - fovea)
        usual = np.array(cv2.mean(rgb)[:3], np.float32)
        if self.chance(0.28):
            colour = usual * self.pick([(0.05, 0.05, 0.05), (0.6, 0.4, 0.5), (1.3, 1.9, 1.8), (1.6, 2.6, 3)])
            self._blot(rgb, fovea + self.jitter(0.17 * span), span * self.between(0.12, 0.7), colour)
        elif self.chance(0.15):  # some maculas are no darker than the retina around them
            distance = cv2.magnitude(_X - np.float32(fovea.real), _Y - np.float32(fovea.imag)) / float(span)
            ring = cv2.mean(rgb, ((distance > 0.3) & (distance < 0.45)).view(np.uint8))[:3]
            self._blot(rgb, fovea, span * 0.5, ring)
        if self.chance(0.15):
            colour = usual * self.pick([(0.2, 0.2, 0.2), (1, 1, 1), (1, 0.8, 0.9), (1.3, 1.7, 1.8)])
            self._blot(rgb, disc + self.jitter(0.06 * span), span * self.between(0.2, 0.45), colour)
        if self.chance(0.2):
            colour = usual * self.pick([(0.5, 0.35, 0.4), (1.3, 1.9, 1.8), (1.5, 2.3, 2.5)])
            self._blot(rgb, MIDDLE + self.jitter(32), span * self.between(0.08, 0.3), colour)

    def _blot(self, rgb, centre, radius, colour):
        distance = cv2.magnitude(_X - np.float32(centre.real), _Y - np.float32(centre.imag)) / float(radius)
        depth = 1 - distance + self.pick([0, 0.1, 0.3]) * self.pick(self.mottles)
        cover = (depth * self.pick([1.5, 3, 8])).clip(0, 1) * min(1, self.between(0.5, 1.3))
        rgb += _thrice(cover) * (cv2.merge([np.full_like(cover, level) for level in colour]) - rgb)

    def _lids(self, rgb):
        """Eyelids, lashes and the instrument's own rim, above and below."""
        for edge in (_Y, SIDE - _Y):
            arch = self.between(0, 0.014) * (_X - self.between(50, 78)) ** 2
            lashes = self.pick([0, 0, 1, 4]) * self.pick(self.grain)[0, :, 0]
            depth = self.between(0, 30) + arch + lashes - edge
            rgb *= _thrice(1 - self.between(0, 0.8) * (depth / self.between(4, 14) + 1).clip(0, 1))
            cover = (depth / self.pick([1, 2, 8])).clip(0, 1)
            gains = np.exp(self.between(-1.5, 1.6) + self.rng.normal(0, 0.25, 3)).tolist()
            rgb *= cv2.merge([1 + cover * (gain - 1) for gain in gains])

    def _expose(self, rgb):
        """Another camera: uneven light, vignetting, haze, blur, colour balance, clipping and noise."""
        light = self.pick(self.clouds) * self.pick([0.03, 0.1, 0.2, 0.45])
        light -= self.between(-0.1, 0.7) ** 3 * 3 * ((_X - 64) ** 2 + (_Y - 64) ** 2) / 64**2
        rgb *= _thrice(np.exp(light))
        if self.chance(0.25):
            rgb = cv2.GaussianBlur(rgb, (5, 5), self.between(0.4, 1.3))
        gains = np.exp(self.rng.normal(0, 0.25) + self.rng.normal(0, 0.15, 3))
        if self.chance(0.1):  # as on film, where red is often saturated throughout
            gains *= (1.8, 1.3, 1)
        veil = self.between(0, 0.7) if self.chance(0.3) else self.between(-0.2, 0.05)
        mix = np.diag(gains)
        if self.chance(0.15):  # in some cameras red shows the vessels as green does
            mix[0, :2] = gains[0] * np.array([0.3, 1.0])
        rgb = cv2.transform(rgb, np.column_stack([(1 - veil) * mix, veil * gains * cv2.mean(rgb)[:3]]))
        rgb = cv2.scaleAdd(self.pick(self.grain), self.pick([0, 0, 0.2, 0.5]), rgb)
        return cv2.convertScaleAbs(np.maximum(rgb, 0))

    def _cloud(self, cells):
        coarse = self.rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    def _periphery(self):
        """Relative brightness: mottled ground, and thin vessels that wander outwards."""
        vessels = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
        for _ in range(self.rng.integers(8, 36)):
            heading = self.between(0, 7)
            steps = 7 * np.exp(1j * (heading + self.rng.normal(0, 0.2, 24).cumsum()))
            path = 2 * MIDDLE + self.between(15, 80) * np.exp(1j * heading) + steps.cumsum()
            points = np.column_stack([path.real, path.imag]).astype(np.int32)
            cv2.polylines(vessels, [points], False, int(self.between(15, 60)), 1, cv2.LINE_AA)
        vessels = cv2.resize(vessels, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        return self.between(0.01, 0.05) * self.pick(self.mottles) + 0.1 * self.pick(self.clouds) - vessels

    def _external_eye(self):
        def colour(*levels):
            return (np.array(levels) * self.between(0.6, 1.15) * self.rng.uniform(0.9, 1.1, 3)).tolist()

        size, opening = self.between(45, 110), self.between(0.35, 0.8)
        skin, eye = (
            np.full((SIDE, SIDE, 3), c, np.float32) for c in (colour(200, 140, 110), colour(220, 200, 190))
        )
        iris = round(size * self.between(0.35, 0.55))
        cv2.circle(eye, (64, 64), iris, colour(*self.pick([(90, 50, 30), (40, 25, 20), (110, 120, 120)])), -1)
        pupil = colour(*self.pick([(12, 10, 10), (12, 10, 10), (210, 90, 30), (150, 150, 140)]))
        cv2.circle(eye, (64, 64), round(iris * self.between(0.25, 0.75)), pupil, -1)
        glint = self.rng.integers(52, 76, 2).tolist()
        cv2.circle(eye, glint, int(self.between(1, 6)), (255, 255, 255), -1)
        lid = opening * size * (1 - ((_X - 64) / size) ** 2)
        rgb = np.where((np.abs(_Y - 64) < lid)[..., None], eye, skin)
        for x in self.rng.integers(0, SIDE, 50).tolist():
            up = self.pick([-1, -1, 1])
            root = round(64 + up * lid[0, x])
            tip = (x + round((x - 64) / 6 + self.between(-3, 3)), root + up * round(self.between(3, 14)))
            cv2.line(rgb, (x, root), tip, (35, 25, 20))
        rgb *= np.exp(0.2 * self.pick(self.clouds) + 0.05 * self.pick(self.mottles))[..., None]
        return cv2.convertScaleAbs(cv2.GaussianBlur(rgb, (0, 0), self.between(0.4, 2.5)))

    @staticmethod
    def _stored(picture):
        picture = cv2.resize(picture, (STORED, STORED), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGBA if picture.ndim == 2 else cv2.COLOR_RGB2RGBA)


def _thrice(plane):
    """Three like channels, since numpy broadcasts slowly over so short an axis."""
    return cv2.merge([plane.astype(np.float32, copy=False)] * 3)
