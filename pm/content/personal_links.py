"""Whether a text asks for a buyer's personal link. Only then does it get one."""

import re
from functools import lru_cache

from pm.content.models import Content

_PAGES = re.compile(r"\b(?:documents|response)_url\b")
_ALIAS = re.compile(r"\b(?:for|assign)\s+([\w-]+)(?:\s+in\s|\s*=)\s*([\w-]+)")
# The variable in `x.url`, `x.first.url`, `x[0]["url"]` and `x | map: "url"`.
_URL_OF = re.compile(r"""(?<![\w.-])([\w-]+)(?:\.\w+|\[\w+\])?(?:\.url\b|(?:\[|\s*\|[^}]{0,200})["']url["'])""")


def asks_for_links(content: Content) -> bool:
    texts = [getattr(content, "subject", None), content.body]
    texts += (text for variant in content.variants or () for text in (variant.get("subject"), variant["body"]))
    return any(map(_asks, filter(None, texts)))


@lru_cache(maxsize=512)
def _asks(source: str) -> bool:
    documents = {"documents"}
    for name, origin in _ALIAS.findall(source):
        if origin in documents:
            documents.add(name)
    return bool(_PAGES.search(source)) or not documents.isdisjoint(_URL_OF.findall(source))
