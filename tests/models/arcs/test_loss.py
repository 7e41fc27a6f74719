import math

import pytest
import torch

from aurora_pipeline.models.arcs.loss import assign, detection_loss

PX, CELLS = 64, 84
BOX = [10.0, 10.0, 30.0, 30.0]  # its centre is that of cell 18: row 2, column 2 at stride 8
NOWHERE = torch.tensor([100.0, 100.0, 101.0, 101.0])


def predictions(boxes):
    all_boxes = NOWHERE.repeat(1, CELLS, 1)
    for cell, box in boxes.items():
        all_boxes[0, cell] = torch.tensor(box)
    return all_boxes


def test_a_box_takes_as_many_near_cells_as_their_overlaps_add_up_to():
    half = [10.0, 10.0, 30.0, 20.0]
    boxes = predictions({18: BOX, 19: BOX, 17: half, 63: BOX})  # cell 63 fits well, but is far away
    answers, _, overlap = assign(boxes, torch.full((1, CELLS), 0.5), torch.tensor([[BOX, [0.0] * 4]]), PX)
    assert answers[0].nonzero().flatten().tolist() == [18, 19]
    assert overlap[0, 18] == 1


def test_a_cell_claimed_twice_goes_to_the_box_it_fits_best():
    truth = torch.tensor([[[10.0, 10.0, 30.0, 36.0], BOX]])
    answers, owner, _ = assign(predictions({18: BOX}), torch.full((1, CELLS), 0.5), truth, PX)
    assert answers.sum() == 1
    assert owner[0, 18] == 1


def test_the_loss_is_five_times_ciou_plus_two_cross_entropies():
    logits = torch.zeros(1, CELLS)
    loss = detection_loss((predictions({18: [10.0, 10.0, 30.0, 20.0]}), logits, logits), torch.tensor([[BOX]]), PX)
    aspect = 4 / math.pi**2 * (math.atan(1) - math.atan(2)) ** 2
    ciou = 1 - 0.5 + 5**2 / (20**2 + 20**2) + aspect**2 / (0.5 + aspect)
    assert loss.item() == pytest.approx(5 * ciou + (CELLS + 1) * math.log(2), rel=1e-5)


def test_a_pass_without_arcs_teaches_only_objectness():
    logits = torch.zeros(1, CELLS)
    loss = detection_loss((predictions({}), logits, logits), torch.zeros(1, 1, 4), PX)
    assert loss.item() == pytest.approx(CELLS * math.log(2))
