import pytest

from pm.content import sandbox
from pm.content.checks import check_syntax, merge_tags, unknown_variables
from pm.content.models import Template
from pm.content.warnings import content_warnings
from pm.errors import UserError

FORMATS = sandbox.Formats("en_US", "USD", "UTC")
DOUBLING = "{% assign a = 'xx' %}{% for i in (1..40) %}{% assign a = a | append: a %}{% endfor %}"


def render(source, **variables):
    return sandbox.render(source, variables, FORMATS)


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("{{ (1..30000000) | join }}", "10,000"),
        ("{% for i in (1..10001) %}{% endfor %}", "10,000"),
        (DOUBLING, "2 MB"),
        ("{% for i in (1..10000) %}" + "x" * 300 + "{% endfor %}", "output"),
        ("{% assign a = (1..10000) | join %}{{ (1..10000) | join: a }}", "2 MB"),
        ("{% assign a = (1..10000) | join %}{{ a | replace: '', a }}", "2 MB"),
        ("{% assign a = 9 %}{% for i in (1..99) %}{% assign a = a | times: a %}{% endfor %}", "300 digits"),
        ("{% assign a = 9.5 %}{% for i in (1..99) %}{% assign a = a | times: a %}{% endfor %}", "300 digits"),
        ("{% tablerow i in (1..10001) %}{% endtablerow %}", "10,000"),
        ("{% liquid\nif false\nelsif true\necho (-10001..1)\nendif %}", "10,000"),
        ("{% case 1 %}{% when 2 %}{% else %}{{ a | default: (1..10001) }}{% endcase %}", "10,000"),
        ("{{ (1..10000) | join | split: '' }}", "10,000"),
        ("{{ (1..10000) | join: '' | append: '.5' | ceil }}", "300 digits"),
    ],
    ids=range(13),
)
def test_a_template_past_a_limit_is_stopped_and_the_limit_named(source, limit):
    with pytest.raises(sandbox.TemplateError, match=limit):
        render(source)


def test_a_template_that_runs_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.05)
    with pytest.raises(sandbox.TemplateError, match="seconds of rendering"):
        render("{% for i in (1..10000) %}" * 3 + "{% assign a = 1 %}" + "{% endfor %}" * 3)


@pytest.mark.parametrize("source", ["{% include 'pyproject.toml' %}", "{% render 'x' %}", "{{ '<b>' | safe }}"])
def test_a_template_reads_no_file_and_cannot_unescape(source):
    with pytest.raises(sandbox.TemplateError):
        render(source)


def test_a_template_cannot_reach_pythons_attributes():
    assert render("{{ name.__class__ }}{{ name.upper }}", name="ann") == ""


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("one\ntwo {% if %}", "line 2"),
        ("\n\n{{ 1 | mony }}", "line 3: there is no filter mony"),
        ("é" * 140_000, "256 KB"),
    ],
    ids=range(3),
)
def test_a_broken_template_is_refused_by_line(app, source, words):
    with pytest.raises(UserError, match=words):
        check_syntax(source)


def test_unknown_variables_are_named():
    source = "{{ order.nubmer }}{% for i in items %}{{ i.sku }}{{ i.skew }}{{ forloop.index }}{% endfor %}{{ buyer }}"
    assert unknown_variables(source) == ["buyer", "i.skew", "order.nubmer"]


def test_a_variable_that_is_named_by_another_is_checked_as_far_as_it_can_be():
    assert unknown_variables("{{ [k] }}{% for i in [k] %}{{ i.a }}{% endfor %}") == ["k"]


@pytest.mark.one_database
@pytest.mark.parametrize("tag", ["*|FNAME|*", "*|IF:A|*", "%%name%%", "%FIRSTNAME%", "[[name]]", "${name}", "{name}"])
def test_another_tools_merge_tag_gets_a_warning(app, tag):
    (warning,) = content_warnings(Template(subject="Hello", body=f"<p>Hello {tag}</p>", variants=[]))
    assert warning.startswith(f"{tag} looks like")


def test_css_urls_and_liquid_are_no_merge_tags():
    assert (
        merge_tags("<style>a{color:red}</style>/%C3%A9t%C3%A9/%D0%BFab%20 50% {{name}}{{ now | date: '%Y%m%d' }}") == []
    )
