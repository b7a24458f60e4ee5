"""Train the network that outlines lesions: python -m experiments.networks.outlines DATA

It first learns from IDRiD's published masks, from normal eyes of every camera, and from painted drusen. It
then outlines the eyes that have only a label, and learns from those model-labelled outlines too, and from
the places in normal eyes where it went wrong. A third of the 53 masks, small and large, are kept out until
the last round, and the thresholds that suit them are printed.
"""

import cv2
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.metrics import precision_recall_curve
from torch.nn import functional

from experiments.networks.landmarks_lists import listed_images
from experiments.networks.outlines_network import Network, export_halves
from experiments.networks.outlines_scenes import (
    CROP,
    DRUSE,
    EXUDATE,
    HAEMORRHAGE,
    MICROANEURYSM,
    Scenes,
    lift_lesions,
    onto_square,
    places_in,
    planes,
    read_eye,
)
from experiments.networks.training import start
from retina.imaging.errors import ImageError
from retina.lesions.network import DETAIL, OUTPUTS, SURVEY
from retina.lesions.view import USUAL_SIDE
from retina.model.store import load_model

BATCH = 16
# Steps, and the peak learning rate.
ROUNDS = ((2500, 0.02), (4000, 0.016), (5500, 0.012), (9000, 0.009))
# By kind. Dice lifts the rare kinds, but makes a network too sure to rank its pixels, so exudates go without.
ENTROPY_WEIGHTS, DICE_WEIGHTS = (120, 30, 30, 30), (0, 0.6, 0.8, 0.5)
# Mistakes cost so much more where the truth is certain: in normal eyes, bare or with painted drusen.
CAUTION = (1, 5, 1, 1)
RED = (HAEMORRHAGE, MICROANEURYSM)
MASK_COLUMNS = {EXUDATE: "mask", HAEMORRHAGE: "haemorrhages_mask", MICROANEURYSM: "microaneurysms_mask"}
# What fills a batch: the group of eyes, what is added to them, and its share.
MIX = (
    ("masks", None, 0.42),
    ("normal", "masks", 0.07),
    ("normal", "plaque", 0.07),
    ("normal", "paint", 0.08),
    ("normal", None, 0.03),
    ("look-alikes", None, 0.02),
)
# From the second round, once the network has outlined the other eyes.
LATER_MIX = (
    ("normal", "drusen", 0.02),
    ("mistaken", None, 0.14),
    ("mistaken", "paint", 0.03),
    ("mistaken", "masks", 0.02),
    ("drusen", None, 0.09),
    ("exudates", None, 0.1),
)


def group_of(row):
    """The eye's group in MIX and the kinds that it may hold unmarked, or None if it teaches nothing."""
    finding = str(row.published_finding)
    if row.mask_split == "train":
        return "masks", ()
    if row.label == "normal" or finding in ("oedema=0; retinopathy=0", "normal fundus, lens dust"):
        return "normal", ()
    if row.label == "exudates":
        return "exudates", (EXUDATE, *RED)
    if row.label == "drusen":
        return "drusen", (DRUSE,) if row.group == "odir" else (DRUSE, *RED)
    if finding in ("pathological myopia", "myelinated nerve fibers", "glaucoma"):
        return "look-alikes", RED
    return None


def read_training_eyes(data):
    """The eyes by group. Masks are scarce, so of the eyes set aside, IDRiD's training masks are used."""
    model = load_model()
    rows = listed_images(data)
    groups = {}
    for row in rows.query("for_training or mask_split == 'train'").itertuples():
        if group_of(row) is None:
            continue
        group, unknown = group_of(row)
        try:
            eye, field = read_eye(data, row.path, unknown)
        except ImageError:
            continue
        if group == "masks":
            eye.marks = np.zeros_like(eye.rgba)
            for kind, column in MASK_COLUMNS.items():
                if not pd.isna(getattr(row, column)):
                    eye.marks[..., kind] = onto_square(data / getattr(row, column), field, eye.rgba.shape)
            eye.layer = lift_lesions(eye)
            eye.places = marked_places(eye, (EXUDATE, EXUDATE, *RED))
        if group == "drusen":
            spots = [(spot.x, spot.y) for spot in model.assess(field).evidence if spot.label == "drusen"]
            eye.evidence = field.from_original(np.reshape(spots, (-1, 2)))
        groups.setdefault(group, []).append(eye)
    groups["validation"] = sorted(groups["masks"], key=exudate_area)[1::3]
    # ODIR has most of the normal eyes, so the other cameras' are drawn more often.
    groups["normal"] += 3 * [eye for eye in groups["normal"] if not eye.path.startswith("odir")]
    return groups


def exudate_area(eye):
    return np.count_nonzero(eye.marks[..., EXUDATE] > 127)


def marked_places(eye, kinds):
    return [places_in(eye.marks[..., kind] > 127) for kind in kinds if (eye.marks[..., kind] > 127).any()]


def predict(network, eye):
    """(rows, columns, 4) probabilities, at the size of the eye's picture."""
    size = (USUAL_SIDE, USUAL_SIDE) if eye.is_coarse else eye.rgba.shape[1::-1]
    rgba = cv2.resize(eye.rgba, size, interpolation=cv2.INTER_CUBIC)
    mask = (rgba[..., 3] > 200).view(np.uint8)
    maps = [cv2.resize(coarse, size) for coarse in cv2.split(eye.backdrop.maps)]
    shown = torch.from_numpy(planes(rgba, mask, maps, eye.backdrop.contrast))[None]
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        scores, _ = network.eval()(shown.contiguous(memory_format=torch.channels_last))
    cells = scores[0].float().sigmoid().permute(1, 2, 0).numpy()
    chances = cells.reshape(len(cells), -1, 2, 8).swapaxes(1, 2).reshape(2 * len(cells), -1, 4)
    return cv2.resize(cv2.copyTo(chances[: size[1], : size[0]], mask), eye.rgba.shape[1::-1])


def label(network, eye, kind):
    """Outline an eye whose label says that its bright lesions are of one `kind`."""
    chances = predict(network, eye)
    bright = np.maximum(chances[..., EXUDATE], chances[..., DRUSE])
    # A diabetic eye may have drusen too, so there a blob must look a little like an exudate.
    witness = bright if kind == DRUSE else np.minimum(bright, 3 * chances[..., EXUDATE])
    _, blobs = cv2.connectedComponents((bright > 0.45).view(np.uint8))
    seeds = witness > 0.8
    if kind == DRUSE:
        for x, y in (eye.evidence * seeds.shape[::-1]).astype(int):
            seeds[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = True
    found = np.isin(blobs, blobs[seeds]) & (blobs > 0)

    eye.marks, eye.unsure = np.zeros((2, *eye.rgba.shape), np.uint8)
    eye.marks[found, kind] = 255
    doubtful = bright > 0.12
    if kind == DRUSE:  # whatever is pale may be a druse that the network has yet to learn
        green = cv2.GaussianBlur(eye.rgba[..., 1], (0, 0), 1.5)
        doubtful |= green > cv2.medianBlur(green, 41) * (1 + 2.5 * eye.backdrop.contrast)
    else:
        eye.unsure[(chances[..., DRUSE] > 0.12) & ~found, DRUSE] = 255
    # The ring around an outline counts as clear, or outlines would grow from round to round.
    settled = cv2.dilate(found.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    eye.unsure[doubtful & ~settled, kind] = 255
    eye.unknown = tuple(other for other in eye.unknown if other != kind)
    eye.places = marked_places(eye, (kind,))
    if kind == DRUSE:
        eye.layer = lift_lesions(eye)


def find_mistakes(network, eye):
    wrong = predict(network, eye) > 0.45
    wrong[..., eye.unknown] = False
    bright, red = (wrong[..., one] | wrong[..., other] for one, other in ((EXUDATE, DRUSE), RED))
    eye.places = [places_in(marked) for marked in (bright, bright, bright, red) if marked.any()]
    eye.false_area = bright.mean()


def most_mistaken(eyes, rng):
    """A few eyes have most of the sheen. The cap is for those that have drusen despite their label."""
    return drawn(eyes, [min(eye.false_area, 0.001 if eye.is_coarse else 0.003) for eye in eyes], rng)


def richest(eyes, power, rng):
    """A few eyes have most of the exudate. Drawn like the rest, their plaques would be taken for drusen."""
    return drawn(eyes, [(exudate_area(eye) + 500) ** power for eye in eyes], rng)


def drawn(eyes, weights, rng):
    return list(rng.choice(eyes, 5000, p=np.divide(weights, sum(weights))))


def loss_gradient(scores, marks, weights, is_certain):
    """Of cross-entropy plus each kind's Dice over the whole batch, and those Dice scores.

    Left to autograd, this would take as long as the network itself. The first three are (pixels, 4), and
    `is_certain` tells for each crop whether it is from an eye with no lesions but painted ones.
    """
    chances = scores.sigmoid()
    counted = chances * weights
    overlap, total = (
        part.view(-1, 256).sum(0).view(-1, 4).sum(0)
        for part in (counted * marks, counted.addcmul(marks, weights))
    )
    dice = (2 * overlap + 20) / (total + 20)
    scale = torch.tensor(DICE_WEIGHTS) / (total + 20)
    slope = (scale * dice).repeat(64).addcmul(marks.view(-1, 256), (-2 * scale).repeat(64)).view(-1, 4)
    entropy = (chances - marks).mul_(weights)
    entropy.view(-1, 256).mul_(torch.tensor(ENTROPY_WEIGHTS).repeat(64) / scores.numel())
    entropy.view(BATCH, -1, 256)[is_certain] *= torch.tensor(CAUTION).repeat(64)
    return entropy.addcmul_(slope, counted.mul_(1 - chances)), dice.numpy()


def guess_gradient(guesses, scores):
    """Of the cross-entropy between the survey's guesses and the highest scores that they stand for."""
    cells = functional.max_pool2d(scores, 2).unflatten(1, (4, -1)).amax(dim=1)
    return (guesses.float().sigmoid() - cells.float().sigmoid()) * (10 / guesses.numel())


def by_cell(pictures):
    """From (crops, rows, columns, 4) uint8 to (pixels, 4) shares, in the order of the network's output."""
    pairs = pictures.reshape(BATCH, CROP // 2, 2, -1).view(np.uint64).swapaxes(2, 3)
    return torch.from_numpy(np.ascontiguousarray(pairs).view(np.uint8).reshape(-1, 4) * np.float32(1 / 255))


def draw_batch(scenes, mix):
    shares = np.array([share for *_, share in mix])
    # Evenly spaced draws, so that every batch has nearly the same mix.
    draws = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(BATCH) + scenes.rng.random()) / BATCH)
    eyes = [(scenes.pick(scenes.groups[mix[index][0]]), mix[index][1]) for index in draws]
    is_certain = torch.tensor([eye.marks is None and addition in (None, "paint") for eye, addition in eyes])
    crops = [scenes.crop(eye, addition) for eye, addition in eyes]
    shown, marks, weights = map(np.stack, zip(*crops, strict=True))
    shown = torch.from_numpy(shown).to(torch.bfloat16, memory_format=torch.channels_last)
    return shown, by_cell(marks), by_cell(weights), is_certain


def orthogonal(update):
    """Muon's step (Jordan et al., 2024): the nearest orthogonal matrix, by Newton-Schulz iteration."""
    matrix = update.flatten(1) / (update.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix.view(update.shape)


def train(network, scenes, mix, steps, rate):
    """The rate falls to zero, which averages the last steps' noise out of the weights."""
    network.train()
    kernels = [weight for weight in network.parameters() if weight.ndim == 4 and weight.shape[-1] > 1]
    others = [weight for weight in network.parameters() if weight.ndim < 4 or weight.shape[-1] == 1]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    adam = torch.optim.AdamW(others, weight_decay=0, fused=True)
    history = []
    for step in range(1, steps + 1):
        now = rate * min(step / 100, 1, 1.4 * (1 - step / steps))
        shown, *targets = draw_batch(scenes, mix)
        with torch.autocast("cpu", torch.bfloat16):
            scores, guesses = network(shown)
        of_guesses = guess_gradient(guesses.detach(), scores.detach())
        scores = scores.permute(0, 2, 3, 1).reshape(-1, 4)
        gradient, dice = loss_gradient(scores.detach().float(), *targets)
        network.zero_grad()
        torch.autograd.backward([scores, guesses], [gradient.bfloat16(), of_guesses.bfloat16()])
        adam.param_groups[0]["lr"] = now / 3
        adam.step()
        with torch.no_grad():
            for kernel, momentum in zip(kernels, momenta, strict=True):
                momentum.lerp_(kernel.grad, 0.08)
                kernel.mul_(1 - 0.03 * now).sub_(orthogonal(kernel.grad.lerp(momentum, 0.92)), alpha=now)
        history.append(dice)
        if step % 250 == 0:
            print(f"step {step} of {steps}: Dice {np.mean(history[-250:], axis=0).round(3)}", flush=True)


def report(network, eyes):
    chances = np.concatenate([predict(network, eye).reshape(-1, 4) for eye in eyes])
    marks = np.concatenate([eye.marks.reshape(-1, 4) > 127 for eye in eyes])
    for kind in MASK_COLUMNS:
        counts = marks[:, kind] | (chances[:, kind] > expit(-5))
        precision, recall, thresholds = precision_recall_curve(marks[counts, kind], chances[counts, kind])
        dice = 2 * precision * recall / (precision + recall + 1e-9)
        area = -np.diff(recall[1:]) @ precision[1:-1]
        print(f"{OUTPUTS[kind]}: area {area:.3f}, Dice {dice.max():.3f} at {thresholds[dice.argmax()]:.2f}")


def run_round(network, groups, number):
    rng, mix = np.random.default_rng(number), MIX
    kept_out = groups["validation"] if number < len(ROUNDS) - 1 else []
    masks = [eye for eye in groups["masks"] if eye not in kept_out]
    groups = groups | {"masks": richest(masks, 0.5, rng), "plaque": richest(masks, 1, rng)}
    if number > 0:
        for group, kind in (("exudates", EXUDATE), ("drusen", DRUSE)):
            for eye in groups[group]:
                label(network, eye, kind)
        for index, eye in enumerate(dict.fromkeys(groups["normal"] + groups["look-alikes"])):
            if not eye.is_coarse or index % 3 == number % 3:  # ODIR's are many, so they take turns
                find_mistakes(network, eye)
        groups["mistaken"] = most_mistaken(groups["normal"], rng)
        groups["exudates"] = richest(groups["exudates"], 0.5, rng)
        mix += LATER_MIX
    train(network, Scenes(groups, rng), mix, *ROUNDS[number])
    if kept_out:
        report(network, kept_out)


def main():
    groups = read_training_eyes(start(__doc__))
    network = Network().to(memory_format=torch.channels_last)
    for number in range(len(ROUNDS)):
        run_round(network, groups, number)
    export_halves(network, SURVEY, DETAIL)


if __name__ == "__main__":
    main()
