import pytest
import torch

from aurora_pipeline.models.arcs.augment import augment


@pytest.mark.parametrize("smallest_scale", [1.0, 0.5])
def test_boxes_follow_the_picture(smallest_scale):
    torch.manual_seed(0)
    pictures = torch.zeros(24, 3, 96, 96, dtype=torch.uint8)
    pictures[:, :, 20:70, 12:30] = 255
    boxes = torch.tensor([[12.0, 20, 30, 70], [0, 0, 0, 0]]).repeat(24, 1, 1)
    moved, moved_boxes = augment(pictures, boxes, smallest_scale, jitter=0.1)
    for picture, (box, padding) in zip(moved, moved_boxes, strict=True):
        rows, columns = torch.nonzero(picture[2] > 128).T.numpy()
        assert box.tolist() == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1)
        assert padding[2] == padding[0]
    assert 4 < (moved_boxes[:, 0, 0] > 48).sum() < 20  # about half are mirrored
    assert moved[:, 2].amax((1, 2)).std() > 1
