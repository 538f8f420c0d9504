"""MTL-FFDet in PyTorch, from the paper's equations, against ours on the same weights."""

import itertools
import math

import pytest
import torch
from networks import Ffdet
from probing import assert_same_step, probe, randomize_norm_stats
from torch.nn import functional as F
from torchvision.ops import complete_box_iou_loss

ANCHORS = [[10, 13], [16, 30], [33, 23], [30, 61], [62, 45], [59, 119]]
ANCHORS += [[116, 90], [156, 198], [373, 326]]
GAINS = {"class": 0.5, "objectness": 1, "box": 0.05, "pixel": 0.5, "iou": 0.4, "extent": 0.3}
GAINS |= {"detection": 1, "segmentation": 0.1, "classification": 0.2, "positive": 1.5}
GAINS |= {"teacher": 0.7}
SIZE = 128


def matches(targets, level, cells):
    """Yields (image, anchor, row, column, class, corners) for each anchor that must find a box."""
    stride = 8 << level
    for image, target in enumerate(targets):
        for (label, *corners), anchor in itertools.product(target["boxes"] or [], range(3)):
            x0, y0, x1, y1 = corners
            width, height = ANCHORS[3 * level + anchor]
            ratios = ((x1 - x0) / width, (y1 - y0) / height)
            x, y = (x0 + x1) / 2 / stride, (y0 + y1) / 2 / stride
            near = {(math.floor(x + shift), math.floor(y)) for shift in (-0.5, 0, 0.5)}
            near |= {(math.floor(x), math.floor(y + shift)) for shift in (-0.5, 0.5)}
            for column, row in near:
                if all(0.25 < r < 4 for r in ratios) and 0 <= column < cells and 0 <= row < cells:
                    yield image, anchor, row, column, label, corners


def weighted_bce(logits, targets):
    positive = torch.tensor(GAINS["positive"])
    return F.binary_cross_entropy_with_logits(
        logits, targets, pos_weight=positive, reduction="none"
    )


def detection_terms(levels, targets, classes):
    terms = dict.fromkeys(["box_loss", "objectness_loss", "class_loss"], torch.tensor(0.0))
    for level, output in enumerate(levels):
        cells = output.shape[-1]
        grid = output.view(len(targets), 3, 5 + classes, cells, cells).permute(0, 1, 3, 4, 2)
        expected, counts = torch.zeros_like(grid[..., 4]), torch.zeros_like(grid[..., 4])
        for image, target in enumerate(targets):
            if target["boxes"] is not None:
                probabilities = grid[image, ..., 5:].detach().sigmoid()[..., target["labelled"]]
                counts[image] = 1 if all(target["labelled"]) else probabilities.amax(-1)

        box_losses, class_losses = [], []
        for image, anchor, row, column, label, corners in matches(targets, level, cells):
            at = (image, anchor, row, column)
            center = (2 * grid[at][:2].sigmoid() - 0.5 + torch.tensor([column, row])) * (8 << level)
            size = (2 * grid[at][2:4].sigmoid()) ** 2 * torch.tensor(ANCHORS[3 * level + anchor])
            box = torch.cat([center - size / 2, center + size / 2])
            box_losses.append(complete_box_iou_loss(box, torch.tensor(corners).double()))
            class_losses.append(weighted_bce(grid[at][5:], torch.eye(classes).double()[label]))
            expected[at], counts[at] = max(expected[at], 1 - box_losses[-1].item()), 1

        boxed = sum(target["boxes"] is not None for target in targets)
        objectness = (weighted_bce(grid[..., 4], expected) * counts).mean((1, 2, 3)).sum() / boxed
        terms["objectness_loss"] = terms["objectness_loss"] + (4, 1, 0.4)[level] * objectness
        if box_losses:
            terms["box_loss"] = terms["box_loss"] + torch.stack(box_losses).mean()
        if box_losses and classes > 1:
            terms["class_loss"] = terms["class_loss"] + torch.stack(class_losses).mean()
    return terms


def segmentation_terms(logits, targets, masks):
    p = F.interpolate(logits, size=SIZE, mode="bilinear").softmax(1)
    log_losses, tp, fp, fn = [], 0, 0, 0
    for image, mask in masks.items():
        known, labelled = mask != 255, torch.tensor(targets[image]["labelled"])
        background, classes = p[image, 0][known], p[image, 1:][:, known]
        truth = F.one_hot(mask[known].long(), len(labelled) + 1).T[1:]
        # Background, as this dataset means it, includes the classes that it does not label.
        right = (classes * truth).sum(0) + (background + classes[~labelled].sum(0)) * (
            1 - truth.sum(0)
        )
        log_losses.append(-right.log())
        tp += (classes * truth).sum(1)
        fp += (classes * (1 - truth)).sum(1) * labelled
        fn += ((1 - classes) * truth).sum(1)
    iou = (tp + 1) / (tp + fp + fn + 1)
    return {"pixel_loss": torch.cat(log_losses).mean(), "iou_loss": 1 - iou.mean()}


def extent_term(logits, targets, masks):
    p, boxed = logits.softmax(1)[:, 1:], torch.zeros_like(logits[:, 1:])
    counted = torch.zeros(*p.shape[:2], 1, 1)
    for image, target in enumerate(targets):
        if image in masks or target["boxes"] is None:
            continue
        counted[image, :, 0, 0] = torch.tensor(target["labelled"])
        for label, left, top, right, bottom in target["boxes"]:
            boxed[image, label, top // 4 : -(-bottom // 4), left // 4 : -(-right // 4)] = 1
    projections = [((p * counted).amax(axis), boxed.amax(axis)) for axis in (2, 3)]
    return sum(1 - (2 * (a * b).sum() + 1) / ((a * a).sum() + b.sum() + 1) for a, b in projections)


def teacher_term(outputs, teacher_outputs):
    def soft(index):
        return F.cross_entropy(outputs[index], teacher_outputs[index].softmax(1))

    objectness, costs, total_weight = 0, 0, 1
    for balance, *pair in zip((4, 1, 0.4), outputs[1:4], teacher_outputs[1:4], strict=True):
        own, expected = (level.unflatten(1, (3, -1)).movedim(2, 0) for level in pair)
        losses = F.binary_cross_entropy_with_logits(own, expected.sigmoid(), reduction="none")
        weight = expected[4].sigmoid() ** 2
        row = 40 * GAINS["box"] * losses[:4].sum(0) + 3 / 80 * GAINS["class"] * losses[5:].sum(0)
        objectness += balance * losses[4].mean()
        costs += (weight * row).sum()
        total_weight += weight.sum()
    boxes = costs / total_weight + GAINS["objectness"] * (SIZE / 640) ** 2 * objectness
    return boxes + 0.1 * GAINS["pixel"] * soft(4) + 0.2 * soft(0)


@pytest.mark.parametrize("classes", [1, 2])
def test_a_training_step_with_partial_labels_matches(classes):
    torch.manual_seed(classes)
    model = randomize_norm_stats(Ffdet(classes, classes))
    images = torch.randn(5, 3, SIZE, SIZE)
    all_classes, first, last = [True] * classes, [True] + [False] * (classes - 1), classes - 1
    targets = [
        {
            "presence": 1,
            "labelled": all_classes,
            "boxes": [[0, 3, 5, 24, 40], [last, 30, 21, 121, 110]],
        },
        {"presence": 0, "labelled": all_classes, "boxes": []},
        {"presence": 1, "labelled": first, "boxes": [[0, 101, 0, 128, 13], [0, 50, 61, 93, 100]]},
        {"presence": -1, "labelled": first, "boxes": None},
        {"presence": 1, "labelled": all_classes, "boxes": None},
    ]
    masks = {0: torch.randint(classes + 1, (SIZE, SIZE)), 3: torch.randint(2, (SIZE, SIZE))}
    masks[3][:20] = 255
    names = ["fire", "smoke"][:classes]
    card = {"architecture": "ffdet", "backbone": "ghost", "width": "n", "size": SIZE}
    card |= {"classes": names, "mask_classes": names, "anchors": ANCHORS, "min_score": 0.25}
    inputs = {f"mask.of.{image}": mask.byte() for image, mask in masks.items()}
    with torch.no_grad():
        teacher_outputs = randomize_norm_stats(Ffdet(classes, classes))(images)
    inputs |= {f"teacher.{index}": output for index, output in enumerate(teacher_outputs)}
    actual = probe(
        {**model.state_dict(), **inputs, "images": images}, card=card, targets=targets, gains=GAINS
    )

    outputs = model.double()(images.double())
    presence = torch.tensor([target["presence"] for target in targets])
    terms = detection_terms(outputs[1:4], targets, classes)
    terms |= segmentation_terms(outputs[4], targets, masks)
    terms["extent_loss"] = extent_term(outputs[4], targets, masks)
    terms["presence_loss"] = F.cross_entropy(outputs[0].flatten(1), presence, ignore_index=-1)
    detection = (
        GAINS["class"] * classes / 80 * terms["class_loss"]
        + GAINS["objectness"] * (SIZE / 640) ** 2 * terms["objectness_loss"]
        + GAINS["box"] * terms["box_loss"]
    )
    segmentation = GAINS["pixel"] * terms["pixel_loss"] + GAINS["iou"] * terms["iou_loss"]
    segmentation += GAINS["extent"] * terms["extent_loss"]
    terms["loss"] = detection + 0.1 * segmentation + 0.2 * terms["presence_loss"]
    terms["teacher_loss"] = teacher_term(outputs, [output.double() for output in teacher_outputs])
    terms["loss"] = terms["loss"] + GAINS["teacher"] * terms["teacher_loss"]
    assert_same_step(actual, model, outputs, terms)
