"""Picture files as arrays of counts, and their reduction to a stated size."""

import sys
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from scipy import sparse

from .arrays import Array
from .errors import InputError

MAX_PIXELS = 64_000_000
MAX_ASPECT = 8  # a long strip would grow without bound when its shorter side is set
FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP", "PPM")
# Pillow keeps only the upper byte of 16-bit colour. Told the opposite byte order, it gives the lower one.
OPPOSITE_ORDER = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if sys.byteorder == "little" else ";16L"}


def check_size(path: Path, rows: int, columns: int, limit: int = MAX_PIXELS) -> None:
    """Refuse a frame that no all-sky camera gives, before memory is spent on it."""
    if rows * columns > limit:
        raise InputError(path, f"a frame of {columns} x {rows} pixels is over the limit of {limit:,}")
    if min(rows, columns) < 1 or max(rows, columns) > MAX_ASPECT * min(rows, columns):
        raise InputError(path, f"a frame of {columns} x {rows} pixels is too narrow to show a sky")


def _layout(image: ImageFile.ImageFile) -> str:
    """Pillow's name for how the file stores a pixel."""
    arguments = image.tile[0].args if image.tile else None
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _unpacked_as(path: Path, layout: str) -> Array:
    with Image.open(path, formats=FORMATS) as image:
        image.tile = [
            tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
            for tile in image.tile
        ]
        return np.asarray(image)


def _counts(image: ImageFile.ImageFile, path: Path) -> Array:
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        if image.mode == "F" or values.max() > 65535:
            raise InputError(path, "its pixels are not 8-bit or 16-bit counts")
        return values.clip(0).astype(np.uint16)
    layout = _layout(image)
    tags = getattr(image, "tag_v2", {})
    if tags.get(Tag.PlanarConfiguration) == 2 and 16 in tags.get(Tag.BitsPerSample, ()):
        raise InputError(path, "16-bit colours in separate planes are not read; save it interleaved")
    if layout == "LA;16B":  # four bytes a pixel, which RGBA hands over as they are
        grey, alpha = np.moveaxis(_unpacked_as(path, "RGBA").view(">u2"), -1, 0)
        return (grey * (alpha > 0)).astype(np.uint16)
    if layout.startswith("RGB") and layout[-4:] in OPPOSITE_ORDER:
        lower = _unpacked_as(path, layout[:-4] + OPPOSITE_ORDER[layout[-4:]])
        values = np.asarray(image).astype(np.uint16) << 8 | lower
    elif image.mode in ("L", "RGB"):
        return np.array(image)
    else:
        values = np.array(image.convert("RGBA"))
    if values.shape[2] == 4:
        values = values[..., :3] * (values[..., 3:] > 0)
    is_grey = image.mode in ("1", "LA", "P", "PA") and (values == values[..., :1]).all()
    return values[..., 0] if is_grey else values


def read_picture(path: Path | str) -> Array:
    """Counts as uint8 or uint16, shaped (row, column) or (row, column, 3). Transparent pixels are black.

    A JPEG's orientation tag is ignored: a camera that points straight up sets it at random.
    """
    path = Path(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            check_size(path, image.height, image.width)
            return _counts(image, path)
    except Image.DecompressionBombError:
        raise InputError(path, f"the picture is over the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise InputError(path, "it is empty, or not a JPEG, PNG or TIFF picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(path, f"the picture cannot be read: {error}") from None


def reduced_shape(shape: tuple[int, ...], px: int) -> tuple[int, int]:
    """Rows and columns of a frame whose shorter side is made `px`."""
    scale = px / min(shape[:2])
    return round(shape[0] * scale), round(shape[1] * scale)


@lru_cache(maxsize=32)
def _shares(size: int, new_size: int) -> sparse.csr_array:
    """The share of each new pixel (rows) that each old one (columns) covers."""
    if new_size > size:  # interpolated, since a classifier takes the edges of enlarged pixels for structure
        places = np.clip((np.arange(new_size) + 0.5) * size / new_size - 0.5, 0, size - 1)
        return sparse.csr_array(np.maximum(1 - np.abs(places[:, None] - np.arange(size)), 0), dtype=np.float32)
    edges = np.union1d(np.arange(size + 1) * new_size, np.arange(new_size + 1) * size)
    return sparse.csr_array((np.diff(edges) / size, (edges[:-1] // size, edges[:-1] // new_size)), dtype=np.float32)


def resize_picture(picture: Array, shape: tuple[int, int]) -> Array:
    """The picture averaged over areas to these rows and columns, in its own dtype."""
    if picture.shape[:2] == shape:
        return picture
    if picture.shape == (2 * shape[0], 2 * shape[1]) and picture.dtype == np.uint16:
        # THEMIS frames come by the million, and this is several times quicker.
        pairs = np.add(picture[::2], picture[1::2], dtype=np.uint32)
        return ((pairs[:, ::2] + pairs[:, 1::2] + 2) >> 2).astype(np.uint16)
    values = picture
    for size in shape:
        flat = _shares(len(values), size) @ values.reshape(len(values), -1)
        values = flat.reshape(size, *values.shape[1:]).swapaxes(0, 1)
    return np.ascontiguousarray(np.rint(values) if picture.dtype.kind in "ui" else values, dtype=picture.dtype)


def reduce_picture(picture: Array, px: int) -> Array:
    """The whole picture averaged over areas so that its shorter side is `px`. A smaller one is enlarged."""
    return resize_picture(picture, reduced_shape(picture.shape, px))
