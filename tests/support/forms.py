"""Fills in and posts a page's form as a browser would."""

from io import BytesIO

from selectolax.lexbor import LexborHTMLParser

FORM = "main form[data-preview]"


def fields_of(page):
    """What the form would post as it stands, as a list of values for each name."""
    fields = {}
    for control in page.html.css_first(FORM).css("input[name], textarea[name], select[name]"):
        attributes = control.attributes
        if control.tag == "select":
            value = (control.css_first("[selected]") or control.css_first("option")).attributes["value"]
        elif attributes.get("type") == "file" or (attributes.get("type") == "checkbox" and "checked" not in attributes):
            continue
        else:
            value = control.text() if control.tag == "textarea" else attributes.get("value")
        fields.setdefault(attributes["name"], []).append(value or "")
    return fields


def filled_in(page, changes):
    """None unticks a box."""
    return {name: value for name, value in (fields_of(page) | changes).items() if value is not None}


def post_form(client, page, **changes):
    """`page` is a response, or a path to open first."""
    page = client.get(page) if isinstance(page, str) else page
    return client.submit(page.html.css_first(FORM).attributes["action"], **filled_in(page, changes))


def live_preview(client, path, **changes):
    """What the page's script would get for the form with these changes."""
    page = client.get(path)
    response = client.post(page.html.css_first(FORM).attributes["data-preview"], data=filled_in(page, changes))
    assert response.status_code == 200
    return LexborHTMLParser(response.text).body


def upload(name, content):
    return BytesIO(content), name
