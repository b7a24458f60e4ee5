"""The eyes that the outlining network learns from, and random crops of them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from experiments.networks.outlines_paint import drusen_layer, paint_drusen, paint_sheen, sheen_layer
from retina.data.synthetic.changes import compress
from retina.imaging.load import load_field
from retina.lesions.network import backdrop_of
from retina.lesions.planes import Backdrop, blank_planes, fill_planes
from retina.lesions.view import USUAL_SIDE, draw_view

CROP = 128
EXUDATE, DRUSE, HAEMORRHAGE, MICROANEURYSM = range(4)
_MIDDLE = (CROP - 1) / 2


@dataclass(eq=False)
class Eye:
    """Pictures are the field's square, and places are (x, y) fractions of its side."""

    path: str
    rgba: np.ndarray  # the fourth channel is the mask
    backdrop: Backdrop
    unknown: tuple[int, ...] = ()  # kinds about which nothing is known in this eye
    marks: np.ndarray | None = None  # (rows, columns, 4) uint8, 255 on each kind; None if there are none
    unsure: np.ndarray | None = None  # the same, 255 where `marks` may be wrong
    layer: np.ndarray | None = None  # the lesions alone, to paste on other eyes: see `lift_lesions`
    places: list[np.ndarray] = field(default_factory=list)  # sets of places that are worth a crop
    false_area: float = 0.0  # in a normal eye, the share of the square that was last taken for bright lesions
    evidence: np.ndarray | None = None  # where the dictionary model sees drusen

    @property
    def is_coarse(self):
        return len(self.rgba) < 700


def read_eye(data, path, unknown=()):
    """The eye and its field. Small files stay small, to save memory."""
    eye_field = load_field(data / path, scaling="anatomy")
    view = draw_view(eye_field, data / path)
    rgb, mask = (view.rgb, view.mask) if view.resolution > 560 else (eye_field.pixels, eye_field.mask)
    rgba = np.dstack([rgb, mask * np.uint8(255)])
    return Eye(path, rgba, backdrop_of(eye_field, view), unknown), eye_field


def onto_square(file, eye_field, shape):
    """A mask file of the whole photograph, as a uint8 picture of the field's square."""
    left, top, width, height = eye_field.box
    x, y = width / shape[1], height / shape[0]
    to_file = np.array([[x, 0, left + x / 2 - 0.5], [0, y, top + y / 2 - 0.5]])
    mask = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    return cv2.warpAffine(mask, to_file, shape[1::-1], flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def lift_lesions(eye):
    """How much each lesion changes the log of the light, in hundredths, about 128."""
    near = cv2.dilate(eye.marks.max(axis=2), np.ones((5, 5), np.uint8)).astype(np.float32) / 255
    light = np.log(eye.rgba[..., :3].astype(np.float32) + 8)
    clear = (1 - near) * (eye.rgba[..., 3] > 0)
    ground, cover = (
        cv2.GaussianBlur(picture, (0, 0), 3) + 0.01 * cv2.blur(picture, (91, 91))
        for picture in (light * clear[..., None], clear)
    )
    change = (light - ground / (cover[..., None] + 1e-9)) * cv2.GaussianBlur(near, (0, 0), 0.8)[..., None]
    return np.clip(np.rint(128 + 100 * change), 0, 255).astype(np.uint8)


def planes(rgb, mask, maps, contrast):
    """Padded to a multiple of the network's coarsest stride."""
    rows, columns = mask.shape
    result = blank_planes(rows + -rows % 16, columns + -columns % 16)
    fill_planes(result[:, :rows, :columns], rgb, mask, maps, contrast)
    return result


def places_in(marked):
    """The centre of every blob, and as many pixels again, so that small and large blobs are both seen."""
    count, _, _, centres = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    pixels = np.argwhere(marked)[:, ::-1]
    return np.vstack([centres[1:], pixels[:: max(len(pixels) // count, 1)]]) / marked.shape[::-1]


class Scenes:
    """Each crop is the network's planes, then the marks and their weights as (CROP, CROP, 4) uint8."""

    def __init__(self, groups, rng):
        self.groups, self.rng = groups, rng
        self.drusen = [drusen_layer(CROP, rng) for _ in range(900)]
        self.sheens = [sheen_layer(CROP, rng) for _ in range(600)]
        self.noise = rng.standard_normal((4 * CROP, 4 * CROP, 3), np.float32)

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def crop(self, eye, addition=None):
        """An eye with no lesions can have an `addition`: "paint" for drusen, "plaque" or a donor group."""
        rng = self.rng
        cut = self._window(eye)
        rgba = cut(eye.rgba, cv2.INTER_CUBIC)
        rgb, mask = rgba[..., :3].astype(np.float32), (rgba[..., 3] > 200).view(np.uint8)
        marks = np.zeros((CROP, CROP, 4), np.uint8) if eye.marks is None else cut(eye.marks)
        weights = np.full_like(marks, 255) if eye.unsure is None else ~cut(eye.unsure, cv2.INTER_NEAREST)
        weights[..., eye.unknown] = 0
        contrast, blur = eye.backdrop.contrast, 0.8 * eye.is_coarse

        if addition == "paint":
            layer = cv2.flip(self.pick(self.drusen), int(rng.integers(-1, 2)))
            if blur:
                layer[..., 0] = cv2.GaussianBlur(layer[..., 0], (5, 5), blur)
            rgb, inside = paint_drusen(rgb, layer, contrast, rng)
            marks[..., DRUSE] = 255 * inside
        elif addition == "plaque":
            rgb, marks = self._heap(rgb, blur)
        elif addition:
            rgb, marks = self._paste(rgb, self.pick(self.groups[addition]), contrast, blur)
        if rng.random() < 0.14:
            rgb = paint_sheen(rgb, self.pick(self.sheens), contrast, rng)
        if rng.random() < 0.15:  # a smooth camera, in which the vessels have less contrast too
            softness = rng.uniform(0.8, 2)
            rgb, contrast = cv2.GaussianBlur(rgb, (9, 9), softness), contrast / (1 + 0.25 * softness)

        maps = cut(eye.backdrop.maps, border=cv2.BORDER_REPLICATE)
        if rng.random() < 0.15:
            maps[..., 3] = 0  # the disc is not always found
        contrast *= rng.lognormal(0, 0.4)  # the vessels are only a rough guide to the lesions' contrast
        shown = planes(self._photograph(rgb, eye), mask, cv2.split(maps), contrast)
        colours = np.diag(rng.lognormal(0, [0.3, 0.05, 0.4])) + rng.normal(0, 0.06, (3, 3))
        colours[2, 1] += rng.uniform(0, 0.6) * (rng.random() < 0.3)  # some cameras' blue is mostly green
        if rng.random() < 0.12:  # and some record hardly any, so that sheen is as yellow as a lesion
            colours[2] *= rng.uniform(0, 0.4)
        shown[:3] = (colours.astype(np.float32) @ shown[:3].reshape(3, -1)).reshape(3, CROP, CROP)
        return shown, marks, cv2.copyTo(weights, mask)

    def _window(self, eye, on_lesion=False, zoom=1):
        """A function that cuts the same random crop out of any picture of the eye's square."""
        rng, size = self.rng, np.array(eye.rgba.shape[1::-1])
        if eye.places and (on_lesion or rng.random() < 0.75):
            centre = self.pick(self.pick(eye.places)) + rng.uniform(-0.055, 0.055, 2)
        else:
            way = 0.48 * rng.random() ** 0.6 * np.exp(2j * np.pi * rng.random())
            centre = 0.5 + np.array([way.real, 0.9 * way.imag])
        if zoom == 1 and not eye.is_coarse and rng.random() < 0.35:  # pixel for pixel, as it will be in use
            turn, step = 1j ** rng.integers(4), 1 / size
            centre = np.rint(centre * size) / size
        else:
            turn = np.exp(2j * np.pi * rng.random() + rng.uniform(-0.25, 0.25))
            step = rng.lognormal(0, 0.05, 2) / (zoom * USUAL_SIDE)
        axes = step[:, None] * np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
        axes[:, 0] *= rng.choice([-1, 1])
        to_square = np.column_stack([axes, centre - axes.sum(axis=1) * _MIDDLE])

        def cut(picture, method=cv2.INTER_LINEAR, border=cv2.BORDER_CONSTANT):
            to_picture = to_square * np.array(picture.shape[1::-1])[:, None] - [0, 0, 0.5]
            flags = method | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(picture, to_picture, (CROP, CROP), flags=flags, borderMode=border)

        return cut

    def _paste(self, rgb, donor, contrast, blur):
        change, marks = self._lesions_of(donor, blur)
        strength = min(contrast / donor.backdrop.contrast, 1.3) * self.rng.uniform(0.75, 1.25)
        return _stained(rgb, strength * change), marks

    def _heap(self, rgb, blur):
        """The exudates of up to three eyes, enlarged and overlapping: few masks have massive ones."""
        zoom = self.rng.uniform(1, 1.8)
        change, marks = self._lesions_of(self.pick(self.groups["plaque"]), blur, zoom)
        for _ in range(self.rng.integers(3)):
            more, its_marks = self._lesions_of(self.pick(self.groups["plaque"]), blur, zoom)
            change = np.where(more > 2, np.maximum(change, more), change)
            marks[..., EXUDATE] = np.maximum(marks[..., EXUDATE], its_marks[..., EXUDATE])
        marks[marks[..., EXUDATE] > 127, HAEMORRHAGE:] = 0
        return _stained(rgb, self.rng.uniform(0.8, 1.7) * change), marks

    def _lesions_of(self, donor, blur, zoom=1):
        """A crop of its layer, about 0, and of its marks."""
        cut = self._window(donor, on_lesion=True, zoom=zoom)
        change = cut(donor.layer, border=cv2.BORDER_REPLICATE).astype(np.float32) - 128
        if blur and not donor.is_coarse:
            change = cv2.GaussianBlur(change, (5, 5), blur)
        return change, cut(donor.marks)

    def _photograph(self, rgb, eye):
        """From float to uint8, through another lens, sensor and file."""
        rng = self.rng
        if rng.random() < 0.22:
            softness = rng.uniform(-1, 0.7)  # below zero it sharpens
            rgb = cv2.addWeighted(rgb, 1 - softness, cv2.GaussianBlur(rgb, (7, 7), 1.4), softness, 0)
        is_reduced = not eye.is_coarse and rng.random() < 0.2
        if is_reduced:
            rgb = cv2.resize(rgb, (int(rng.integers(68, 110)),) * 2, interpolation=cv2.INTER_AREA)
        if rng.random() < 0.35:
            top, left = rng.integers(3 * CROP, size=2)
            spread = rng.uniform(0, 1.1) * eye.backdrop.contrast * (cv2.mean(rgb)[1] + 8)
            rgb = cv2.scaleAdd(self.noise[top : top + len(rgb), left : left + len(rgb)], spread, rgb)
        rgb = cv2.convertScaleAbs(np.maximum(rgb, 0))
        if rng.random() < (0.7 if is_reduced else 0.2):
            rgb = compress(rgb, int(rng.integers(65, 96)))
        return cv2.resize(rgb, (CROP, CROP), interpolation=cv2.INTER_CUBIC) if is_reduced else rgb


def _stained(rgb, change):
    return (rgb + 8) * np.exp(change / 100, dtype=np.float32) - 8
