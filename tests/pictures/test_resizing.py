import random
from io import BytesIO

import pytest
from PIL import Image

from pm.errors import UserError
from pm.pictures.resizing import MAX_BYTES, resize
from tests.support.pictures import image_file


def opened(upload):
    return Image.open(BytesIO(resize(upload).content))


def test_a_phones_photo_is_upright_small_and_without_its_metadata():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Ann's phone"})
    upload = image_file("JPEG", (4000, 3000), exif=exif, comment="Ann's kitchen")
    assert opened(upload).size == (900, 1200)
    assert b"Ann" not in resize(upload).content


def test_a_photo_with_odd_metadata_is_still_turned_upright():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker"})
    text_for_a_number = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x00\x00\x02")
    assert opened(image_file("JPEG", exif=text_for_a_number)).size == (30, 40)


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "expected"),
    [
        ("JPEG", "CMYK", (0, 255, 255, 0), (255, 0, 0, 255)),
        ("GIF", "RGB", "red", (255, 0, 0, 255)),
        ("WEBP", "RGB", "red", (255, 0, 0, 255)),
        ("PNG", "RGBA", (255, 0, 0, 128), (255, 0, 0, 128)),
        ("PNG", "I;16", 32768, (128, 128, 128, 255)),
        ("PNG", "1", 1, (255, 255, 255, 255)),
    ],
)
def test_each_kind_keeps_its_colours_in_a_format_that_mail_programs_show(kind, mode, colour, expected):
    picture = opened(image_file(kind, mode=mode, colour=colour))
    assert (picture.format in ("JPEG", "PNG"), picture.size) == (True, (40, 30))
    assert picture.convert("RGBA").getpixel((5, 5)) == pytest.approx(expected, abs=3)


def test_a_photo_that_was_saved_as_png_becomes_a_jpeg():
    Image.frombytes("RGB", (500, 500), random.Random(1).randbytes(750_000)).convert("RGBA").save(
        png := BytesIO(), "PNG"
    )
    assert resize(png.getvalue()).content_type == "image/jpeg"


@pytest.mark.parametrize(
    ("upload", "words"),
    [
        (lambda: b"", "no picture"),
        (lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>', "no picture"),
        (lambda: image_file("JPEG", (800, 800))[:900], "damaged"),
        (lambda: image_file() + bytes(MAX_BYTES), "15 MB"),
        (lambda: image_file(size=(8000, 7000), mode="1")[:100], "50 megapixels"),  # its header is enough
    ],
)
def test_what_is_no_picture_or_is_past_a_limit_is_refused(upload, words):
    with pytest.raises(UserError, match=words):
        resize(upload())
