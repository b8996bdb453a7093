from io import BytesIO

from PIL import Image

from pm.pictures.library import add_picture


def image_file(kind="PNG", size=(40, 30), mode="RGB", colour="red", **options):
    Image.new(mode, size, colour).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def make_picture(code="kettle", **values):
    return add_picture(f"{code}.png", image_file(**values))
