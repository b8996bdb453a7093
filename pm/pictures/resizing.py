"""Checks an uploaded picture, and makes of it a small JPEG or PNG, which every mail program shows."""

from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

from flask_babel import gettext as _
from PIL import Image, ImageCms, ImageOps

from pm.errors import UserError

MAX_MEGABYTES = 15
MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
MAX_MEGAPIXELS = 50
LONGEST_SIDE = 1200  # twice an email's width, for sharp screens
LARGE_PNG_BYTES = 300_000
FORMATS = ("JPEG", "PNG", "GIF", "WEBP")


class Resized(NamedTuple):
    content: bytes
    content_type: str
    width: int
    height: int


def resize(upload: bytes) -> Resized:
    """Only the pixels are kept, and so not the place where a photo was taken. Raises UserError."""
    if len(upload) > MAX_BYTES:
        raise UserError(_("Choose a picture of at most %(most)s MB.", most=MAX_MEGABYTES))
    try:
        with Image.open(BytesIO(upload), formats=FORMATS) as original:
            if original.width * original.height > MAX_MEGAPIXELS * 1_000_000:  # known from the header alone
                raise Image.DecompressionBombError
            return _encoded(_small(original), is_photo=original.format in ("JPEG", "MPO"))
    except Image.DecompressionBombError:
        raise UserError(_("Choose a picture of at most %(most)s megapixels.", most=MAX_MEGAPIXELS)) from None
    except (OSError, SyntaxError, ValueError):
        raise UserError(_("This file is damaged or is no picture. Choose a JPEG, PNG, GIF or WebP file.")) from None


def _small(image: Image.Image) -> Image.Image:
    profile, mode = image.info.get("icc_profile"), "RGBA" if image.has_transparency_data else "RGB"
    if image.mode == "I;16":  # converting it would turn nearly every grey to white
        image = image.point(lambda value: value / 256).convert("L")
    if image.mode not in (mode, "CMYK"):
        image = image.convert(mode)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.load()
    with suppress(Exception):  # after turning it, Pillow rewrites the metadata, and fails in many ways if that is odd
        ImageOps.exif_transpose(image, in_place=True)
    if profile:
        with suppress(OSError, ImageCms.PyCMSError):  # a wrong profile costs only exact colours
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode=mode) or image
    image = image.convert(mode)
    image.info.clear()
    return image.convert("RGB") if image.getextrema()[3:] == ((255, 255),) else image


def _encoded(image: Image.Image, is_photo: bool) -> Resized:
    def save(image: Image.Image, kind: str, **options: Any) -> Resized:
        image.save(content := BytesIO(), kind, **options)
        return Resized(content.getvalue(), f"image/{kind}", *image.size)

    if not is_photo and len((lossless := save(image, "png")).content) <= LARGE_PNG_BYTES:
        return lossless
    return save(image.quantize(), "png") if image.mode == "RGBA" else save(image, "jpeg", quality=85)
