"""The packages that ship with this release, as the zip files that the platforms install."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from pm.extensions.language import bundled
from pm.stores.models import SourceKind


@dataclass(frozen=True)
class Download:
    folder: str  # in `integrations/`
    manifest: str = "composer.json"  # the file that states the version
    root: str = ""  # the zip's top folder

    @property
    def version(self) -> str:
        stated = re.search(r'(?m)^[\s*]*"?[Vv]ersion"?:\s*"?([\w.-]+)', (self._path / self.manifest).read_text("utf-8"))
        assert stated
        return stated[1]

    def zipped(self) -> BytesIO:
        content = BytesIO()
        with ZipFile(content, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sorted(self._path.rglob("*")):
                archive.write(path, self.root / path.relative_to(self._path))
        content.seek(0)
        return content

    @property
    def _path(self) -> Path:
        return bundled("integrations") / self.folder


# By the name of the zip file. The package of a kind of source has that kind's name.
DOWNLOADS: Mapping[str, Download] = {
    SourceKind.MAGENTO: Download("magento/module"),
    "adobe-commerce": Download("magento/metapackage"),
    SourceKind.WOOCOMMERCE: Download("woocommerce/product-messaging", "product-messaging.php", "product-messaging"),
}
