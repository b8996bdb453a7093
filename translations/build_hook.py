"""Compiles the catalogues, and puts them, the migrations and the shops' packages into the wheel."""

from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "translations/*/LC_MESSAGES/*.mo",
    "migrations/**/*.py",
    "integrations/magento/metapackage",
    "integrations/magento/module",
    "integrations/woocommerce/product-messaging",
)


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for catalogue in root.glob("translations/*/LC_MESSAGES/*.po"):
            with catalogue.open("rb") as source, catalogue.with_suffix(".mo").open("wb") as compiled:
                write_mo(compiled, read_po(source))
        if version != "editable":
            for path in (path for pattern in BUNDLED for path in root.glob(pattern)):
                build_data["force_include"][str(path)] = f"pm/{path.relative_to(root).as_posix()}"
