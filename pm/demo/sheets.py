"""The demo's PDFs: one page of text each."""

from pathlib import Path

SHEETS = {
    "SOLV_en.pdf": ("Safety data sheet", "Brush cleaner and thinner", "Flammable. Keep away from heat."),
    "SOLV_de.pdf": ("Sicherheitsdatenblatt", "Pinselreiniger und Verdünner", "Entzündbar. Von Hitze fernhalten."),
    "OIL.pdf": ("Safety data sheet", "Hardwax oil", "Oily rags may ignite. Dry them flat."),
    "sander-manual.pdf": ("Manual", "Orbital sander 125", "Unplug the sander before you change the disc."),
}


def write_sheets(folder: Path) -> None:
    for name, lines in SHEETS.items():
        (folder / name).write_bytes(one_page(*lines, "This is a demo, about a product that does not exist."))


def one_page(title: str, *lines: str) -> bytes:
    text = f"BT /F 24 Tf 72 750 Td ({title}) Tj /F 12 Tf 24 TL " + "".join(f"({line})' " for line in lines) + "ET"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 4 0 R>>>>/Contents 5 0 R>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
    )
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode("cp1252")
