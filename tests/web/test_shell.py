"""The shared parts, on a small page of the test's own."""

import pytest
from flask import Blueprint, flash, redirect, render_template_string, request
from flask_babel import lazy_gettext as _l
from playwright.sync_api import expect
from sqlalchemy import func, insert, select
from wtforms import BooleanField, RadioField, SearchField, SelectField, SelectMultipleField, StringField

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.stores.fields import check_code
from pm.stores.models import Store
from pm.web.access import requires, signed_in
from pm.web.downloads import csv_download
from pm.web.forms import FilterForm, Form, checked, required
from pm.web.forms.questions import confirm
from pm.web.http.limits import MEGABYTE, accepts
from pm.web.widgets import grid
from pm.web.widgets.charts import BarChart, Series
from tests.support.admin import counting_queries, errors_of, rows_of
from tests.support.application import ReusableApplication
from tests.support.browser import PHONE, check_accessibility

PAGE = """
{% extends "layout.html" %}
{% import "macros/ui.html" as ui %}{% import "macros/forms.html" as forms %}{% import "macros/grid.html" as grid %}
{% block title %}Sample{% endblock %}
{% block lead %}Every shared part.{% endblock %}
{% block actions %}{{ ui.post_button("/sample/refuse", "Refuse", "x", "primary") }}{% endblock %}
{% block content %}
{{ grid.filters(filters) }}
{% call(store) grid.table(page, [("Code", "code"), "Name", "Status"], "Stores", [("Pick", "/sample/pick")]) %}
  <td>{{ store.code }}</td><td>{{ store.name }}</td><td>{{ ui.email_status("sent") }}</td>
{% endcall %}
{% call ui.card("Form") %}{% call forms.form(form) %}
  {% for each in form %}{{ forms.field(each) }}{% endfor %}{{ forms.actions("Save") }}
{% endcall %}{% endcall %}
{% call ui.card("Chart") %}{{ ui.bar_chart(chart, "Mail by day", "Day") }}{% endcall %}
{{ ui.secret_once("secret", "Secret", "open sesame") }}{{ grid.nothing_found() }}
{% endblock %}
"""
sample = Blueprint("sample", __name__, url_prefix="/sample")


class SampleForm(Form):
    code = StringField("Code", [required(_l("Enter a code.")), checked(check_code)], description="Such as de.")
    name = StringField("Name")
    active = BooleanField("Active")
    method = RadioField("Method", choices={"a": _l("First"), "b": _l("Second")}, default="a")
    days = SelectMultipleField("Days", choices={1: "Monday", 2: "Tuesday"}, coerce=int, default=[2])


class SampleFilters(FilterForm):
    q = SearchField("Search")
    currency = SelectField("Currency", choices={"": "All", "EUR": "EUR"})


@sample.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def index():
    form, filters = SampleForm(), SampleFilters()
    if form.validate_on_submit():
        with form.catching_errors():
            db.session.add(Store(code=form.code.data, name=form.name.data))
            db.session.flush()
            if not form.name.data:
                raise UserError("Enter a name.", "name")
            db.session.commit()
            return redirect("/sample")
    query = select(Store).where(Store.code.icontains(filters.read().get("q", ""), autoescape=True))
    page = grid.page_of(query, Store.id, {"code": Store.code}, "code", size=2)
    chart = BarChart(["1 May", "2 May", "3 May"], [Series("Sent", [3, 0, 9]), Series("Failed", [1, 0, 2], "danger")])
    return render_template_string(PAGE, form=form, filters=filters, page=page, chart=chart)


@sample.post("/pick")
@signed_in
def pick():
    confirm("Pick them?", "They will be picked.", "Pick", "/sample")
    flash(f"Picked {len(grid.selected_ids())}.")
    return redirect(request.form["back"])


@sample.post("/refuse")
@signed_in
def refuse():
    raise UserError("Try another.")


@sample.post("/upload/<int:number>")
@signed_in
@accepts(megabytes=6)
def upload(number):
    return str(len(request.form["text"]))


@sample.get("/export")
@signed_in
def export():
    def rows():
        yield from db.session.execute(select(Store.code, Store.name).order_by(Store.id))

    return csv_download("stores.csv", ["code", "name"], rows())


@sample.get("/undeclared")
def undeclared():
    return "open"


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    application = ReusableApplication({"PM_DATA_DIR": str(tmp_path_factory.mktemp("data"))})
    application.app.register_blueprint(sample)
    return application


@pytest.fixture
def app(application):
    with application.app.app_context():
        application.reset()
        yield application.app


def add_stores(*codes):
    db.session.add_all(Store(code=code, name=code.title()) for code in codes)
    db.session.commit()


def codes_on(response):
    return [row[0] for row in rows_of(response)]


def test_a_route_that_declares_nothing_is_refused_even_to_an_admin(admin):
    assert admin.get("/sample/undeclared").status_code == 403


def test_a_post_without_the_token_changes_nothing(admin):
    response = admin.post("/sample", data={"code": "de", "name": "Laden"}, csrf=False)
    assert (response.status_code, response.html.css_first("h1").text()) == (400, "This form has expired")
    assert db.session.scalar(select(func.count(Store.id))) == 1


def test_typed_text_is_trimmed_storable_and_shown_as_typed(admin):
    response = admin.submit("/sample", code=" a ", name="<b>\0</b>")
    assert rows_of(response)[0][:2] == ["a", "<b>\ufffd</b>"]


def test_a_failed_check_is_an_instruction_beside_its_field(admin):
    response = admin.submit("/sample", code="no spaces", days=["1"])
    assert errors_of(response)["code"].startswith("Use up to 64 letters")
    assert "Use up to 64 letters" in response.html.css_first("#code-notes").text()
    assert [box.attrs["value"] for box in response.html.css("[name=days][checked]")] == ["1"]


def test_a_mistake_while_saving_stores_nothing_and_keeps_what_was_typed(admin):
    response = admin.submit("/sample", code="de")
    assert errors_of(response) == {"name": "Enter a name."}
    assert response.html.css_first("#code").attrs["value"] == "de"
    assert codes_on(response) == ["default"]


def test_a_clash_in_the_database_is_an_error_of_the_form(admin):
    assert "same moment" in errors_of(admin.submit("/sample", code="default", name="Again"))[""]


def test_a_mistake_outside_a_form_is_shown_on_the_page_before(admin):
    response = admin.post("/sample/refuse", headers={"Referer": "http://localhost/sample?q=d"}, follow_redirects=True)
    assert response.request.full_path == "/sample?q=d"
    assert "Try another." in response.words


def test_sorting_and_paging_keep_the_filters(admin):
    add_stores("x1", "x2", "x3", "y")
    first = admin.get("/sample?q=x&sort=-code")
    assert codes_on(first) == ["x3", "x2"]
    second = admin.get(first.html.css_first("[rel=next]").attrs["href"])
    assert codes_on(second) == ["x1"]
    assert "3–3 of 3" in second.words


@pytest.mark.parametrize("query", ["page=-1", "page=" + "9" * 30, "page=x", "sort=--code", "sort=name"])
def test_nonsense_in_the_url_still_gives_the_grid(admin, query):
    assert codes_on(admin.get(f"/sample?{query}")) == ["default"]


def test_a_filter_that_is_not_valid_finds_nothing(admin):
    response = admin.get("/sample?currency=%00")
    assert (response.status_code, codes_on(response)) == (200, [])


def test_totals_and_paging_stop_at_ten_thousand(admin):
    db.session.execute(insert(Store), [{"code": f"s{number}", "name": ""} for number in range(grid.MAX_ROWS)])
    response = admin.get("/sample?page=9999")
    assert "9,999–10,000 of 10,000+ · Use the filters to see the rest." in response.words


def test_a_view_can_raise_the_size_limit(admin):
    text = "x" * (5 * MEGABYTE + 1)
    assert admin.post("/sample/upload/1", data={"text": text}).text == str(len(text))
    refused = admin.post("/sample", data={"name": text})
    assert refused.status_code == 413
    assert "at most 5 MB" in refused.words


@pytest.mark.parametrize("path", ["/sample/upload/2147483648", "/sample/upload/%00"])
def test_an_id_that_no_row_can_have_is_not_found(admin, path):
    assert admin.post(path).status_code == 404


def test_a_download_streams_cells_as_text(admin):
    db.session.add(Store(code="a", name="=1+1"))
    response = admin.get("/sample/export")
    assert response.data.decode("utf-8-sig").splitlines()[-1] == "a,'=1+1"
    assert response.headers["Content-Disposition"] == "attachment; filename=stores.csv"


def test_a_chart_stacks_its_series_under_a_round_top():
    chart = BarChart(["a", "b"], [Series("Sent", [10, 0]), Series("Failed", [5, 0])])
    assert chart.top == 20
    assert [(bar.y, bar.height) for bar in chart.bars()] == [(50, 50), (25, 25)]


def test_pages_carry_a_strict_policy_and_are_not_cached(admin):
    headers = admin.get("/sample").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


def test_a_programs_request_opens_no_session_and_looks_up_no_user(admin):
    with counting_queries() as statements:
        response = admin.get("/api/v1/nothing")
    assert (response.status_code, statements) == (404, [])
    assert (response.mimetype, "Cookie" in response.vary) == ("application/problem+json", False)


def test_the_shared_parts_work_in_a_browser(admin_page):
    page = admin_page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    add_stores("de")
    page.goto("/sample?q=de")
    expect(page.get_by_role("button", name="Pick")).to_be_disabled()
    page.get_by_label("Select all rows").check()
    page.get_by_role("button", name="Pick").click()
    expect(page.locator("h1")).to_have_text("Pick them?")
    page.get_by_role("button", name="Pick").click()
    expect(page.get_by_role("status")).to_have_text("Picked 2.")
    assert page.url.endswith("/sample?q=de")

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_be_focused()
    check_accessibility(page)
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == "open sesame"

    page.set_viewport_size(PHONE)
    check_accessibility(page)
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
