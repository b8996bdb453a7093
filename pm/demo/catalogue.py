"""What the demo's shop sells. Rules cover most of it, and leave some for the coverage page to find."""

from dataclasses import dataclass

SOURCE = "demo-shop"
STORES = ("default", "de")
COUNTRIES = {"default": ("US", "US", "CA"), "de": ("DE", "DE", "AT")}


@dataclass(frozen=True)
class Product:
    english: str
    german: str
    price: str
    popularity: int
    brand: str
    category: str

    def name_in(self, store: str) -> str:
        return self.german if store == "de" else self.english


CATALOGUE = {
    "SOLV-5": Product("Thinner, 5 l", "Verdünner, 5 l", "24.90", 4, "Clearwell", "Finishes > Solvents"),
    "OIL-750": Product("Hardwax oil, 750 ml", "Hartwachsöl, 750 ml", "29.50", 6, "Clearwell", "Finishes > Oils"),
    "SANDER-125": Product("Orbital sander", "Exzenterschleifer", "119.00", 4, "Tarnby", "Tools > Sanders"),
    "BOARD-OAK": Product("Oak chopping board", "Schneidebrett aus Eiche", "45.00", 4, "Alder & Ash", "Kitchen"),
    "SOLV-1": Product("Brush cleaner, 1 l", "Pinselreiniger, 1 l", "8.90", 3, "Clearwell", "Finishes > Solvents"),
    "BRUSH-50": Product("Flat brush, 50 mm", "Flachpinsel, 50 mm", "6.40", 5, "Alder & Ash", "Tools > Brushes"),
    "GLUE-250": Product("Wood glue, 250 ml", "Holzleim, 250 ml", "7.80", 3, "Clearwell", "Adhesives"),
    "SAW-240": Product("Pull saw, 240 mm", "Zugsäge, 240 mm", "34.00", 2, "Tarnby", "Tools > Saws"),
}
MAILED_AT_ONCE = ("SOLV-5", "OIL-750", "SANDER-125", "SOLV-1")
