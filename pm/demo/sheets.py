"""The demo's PDFs: one page each, made of a title and of sections with a heading and a line."""

from collections.abc import Mapping
from pathlib import Path

_SOLVENTS = {
    "Hazards": "Flammable liquid and vapour. May cause drowsiness.",
    "Handling": "Keep away from heat and sparks. Use only with a window open.",
    "First aid": "Rinse skin and eyes with water. If swallowed, call a doctor.",
}
_SOLVENTS_DE = {
    "Gefahren": "Flüssigkeit und Dampf entzündbar. Kann schläfrig machen.",
    "Handhabung": "Von Hitze und Funken fernhalten. Nur bei offenem Fenster verwenden.",
    "Erste Hilfe": "Haut und Augen mit Wasser spülen. Nach Verschlucken einen Arzt rufen.",
}
_FIRST_SHEETS = {
    "solvents_en.pdf": ("Safety data sheet", "Thinner and brush cleaner, revision 1", _SOLVENTS),
    "solvents_de.pdf": ("Sicherheitsdatenblatt", "Verdünner und Pinselreiniger, Fassung 1", _SOLVENTS_DE),
    "hardwax-oil_en.pdf": (
        "Safety data sheet",
        "Hardwax oil",
        {"Hazards": "Oily rags can catch fire by themselves.", "Handling": "Dry rags flat and outdoors."},
    ),
    "hardwax-oil_de.pdf": (
        "Sicherheitsdatenblatt",
        "Hartwachsöl",
        {"Gefahren": "Ölige Lappen können sich selbst entzünden.", "Handhabung": "Lappen im Freien trocknen."},
    ),
    "sander-manual.pdf": (
        "Manual · Anleitung",
        "Orbital sander · Exzenterschleifer",
        {"English": "Unplug it before you change the disc.", "Deutsch": "Vor dem Scheibenwechsel den Stecker ziehen."},
    ),
}
_REVISED_SOLVENTS = {
    "en": (
        "Safety data sheet",
        "Thinner and brush cleaner, revision 2",
        {"New in this revision": "Wear nitrile gloves. Latex gives no protection."} | _SOLVENTS,
    ),
    "de": (
        "Sicherheitsdatenblatt",
        "Verdünner und Pinselreiniger, Fassung 2",
        {"Neu in dieser Fassung": "Handschuhe aus Nitril tragen. Latex schützt nicht."} | _SOLVENTS_DE,
    ),
}


def write_first_sheets(folder: Path) -> None:
    for name, content in _FIRST_SHEETS.items():
        (folder / name).write_bytes(_sheet(*content))


def revised_solvent_sheets() -> dict[str, bytes]:
    """Returns a PDF for each language."""
    return {language: _sheet(*content) for language, content in _REVISED_SOLVENTS.items()}


def _sheet(title: str, product: str, sections: Mapping[str, str]) -> bytes:
    drawing = ["0.12 0.3 0.25 rg 0 712 595 130 re f 1 g", _text(title, 772, 26, "Bold"), _text(product, 744, 14)]
    for place, (heading, line) in enumerate(sections.items()):
        top = 660 - 64 * place
        drawing += ["0.1 g", _text(heading, top, 13, "Bold"), _text(line, top - 20, 11)]
    drawing += ["0.4 g", _text("This is a demo. The product does not exist, and this is no safety advice.", 56, 9)]
    return _one_page("\n".join(drawing))


def _text(words: str, height: int, size: int, font: str = "Text") -> str:
    return f"BT /{font} {size} Tf 56 {height} Td ({words}) Tj ET"


def _one_page(drawing: str) -> bytes:
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</Text 4 0 R/Bold 5 0 R>>>>/Contents 6 0 R>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold/Encoding/WinAnsiEncoding>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    )
    body, table = "%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer<</Size 7/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode("cp1252")
