import re

import pytest

from pm.content import sandbox
from pm.content.markdown import markdown_to_html

FORMATS = sandbox.Formats("en_US", "USD", "UTC")


def rendered(source, **variables):
    html = sandbox.render(markdown_to_html(source), {"xs": ["a", "b"], "yes": True} | variables, FORMATS)
    return re.sub(r"\s*\n\s*", "", html)


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ('**{{ no_name | default: "a_b*c*" }}**', "<p><strong>a_b*c*</strong></p>"),
        ("[Shop]({{ xs | first }}?a=1&b=2)", '<p><a href="a?a=1&amp;b=2">Shop</a></p>'),
        ("Regards\nAcme", "<p>Regards<br />Acme</p>"),
        ("A\n{% for x in xs %}\n- {{ x }}\n{% endfor %}\nB", "<p>A</p><ul><li>a</li><li>b</li></ul><p>B</p>"),
        ("{% for x in xs %}- {{ x }}\n{% endfor %}", "<ul><li>a</li><li>b</li></ul>"),
        ("{% for x in xs -%}\n  * {{ x }}\n{%- endfor %}", "<ul><li>a</li><li>b</li></ul>"),
        ("1. z\n{% for x in xs %}\n1. {{ x }}\n{% endfor %}", "<ol><li>z</li><li>a</li><li>b</li></ol>"),
        ("{% for x in xs %}{% if x > 'a' %}\n- {{ x }}\n{% endif %}{% endfor %}", "<ul><li>b</li></ul>"),
        ("{% for x in xs %}\n{% if x < 'b' %}{% continue %}{% endif %}\n- b\n{% endfor %}", "<ul><li>b</li></ul>"),
        ("{% if no %}\n# A\n\n- b\n{% else %}\n    C\n{% endif %}", "<p>C</p>"),
        ("{% if yes %}A{% else %}B{% endif %} c", "<p>A c</p>"),
        ("{% assign n = 2 %}\n{% comment %}\n\n# no\n{% endcomment %}\n# {{ n }}", "<h1>2</h1>"),
        ("{% capture n %}\na\n{% endcapture %}\n*{{ n | strip }}*", "<p><em>a</em></p>"),
        ("<div>\n{% if yes %}\nA\n{% endif %}\n</div>", "<div>A</div>"),
        (r"\{\{ xs \}\} {% raw %}{{ xs }}{% endraw %}", "<p>&#123;{ xs }} {{ xs }}</p>"),
        (
            "| X | Y |\n|---|---|\n{% for x in xs %}\n| {{ x | upcase }} | 1 |\n{% endfor %}\nB",
            "<table><thead><tr><th>X</th><th>Y</th></tr></thead><tbody>"
            "<tr><td>A</td><td>1</td></tr><tr><td>B</td><td>1</td></tr></tbody></table><p>B</p>",
        ),
    ],
)
def test_liquid_works_inside_markdown(source, html):
    assert rendered(source) == html


@pytest.mark.parametrize("name", ["**Ann**", "[a](https://x.example)", "# A", "{{ 1 }}", "img src=x"])
def test_a_buyers_text_stays_text(name):
    assert rendered("{{ name }} <{{ name }}>", name=name) == f"<p>{name} &lt;{name}&gt;</p>"
