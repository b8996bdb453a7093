"""Finds every form on every page, and holds it to what all forms promise."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from sqlalchemy import func, select

import pm
from pm.accounts.models import AuditEntry, KeptForm, Submission
from pm.documents.models import Document
from pm.documents.pdfs import MEGABYTE
from pm.extensions.database import db
from pm.stores.models import Store
from pm.stores.settings import settings
from tests.support.admin import PASSWORD, AdminClient, errors_of, make_user
from tests.support.builders import PDF, make_rule, make_source, make_store, placed, report
from tests.support.forms import upload
from tests.web.test_accessibility import fill_shop, pages_to_get

one_database = pytest.mark.one_database
TYPED = "typed-by-hand"
# Forms with fields that add or look up something, and so cannot undo another person's save.
EDITS_NOTHING = re.compile(
    r"/(new|duplicate|upload|import|corrections|resend|files|secret|password)$"
    r"|^/(past-orders|serials|privacy|pictures|demo)"
)


class PageForm:
    """A form as a browser would post it, with nothing but its own fields."""

    def __init__(self, client, path, node):
        self.client, self.action, self.fields = client, node.attributes.get("action") or path, {}
        texts = node.css("input[type=text][name]:not([autocomplete=one-time-code]), textarea[name]")
        self.texts = [each.attrs["name"] for each in texts]
        self.passwords = [each.attrs["name"] for each in node.css("input[type=password]")]
        for control in node.css("input[name], textarea[name], select[name]"):
            kind, value = control.attributes.get("type"), control.attributes.get("value")
            if control.tag == "select":
                value = (control.css_first("[selected]") or control.css_first("option")).attributes["value"]
            elif control.tag == "textarea":
                value = control.text()
            if kind != "file" and (kind not in ("checkbox", "radio") or "checked" in control.attributes):
                self.fields.setdefault(control.attrs["name"], []).append(value or "")

    def post(self, client=None, **changes):
        data = {name: value for name, value in (self.fields | changes).items() if value is not None}
        return (client or self.client).post(self.action, data=data, csrf=False, follow_redirects=True)


def forms_on(client, page):
    page = client.get(page) if isinstance(page, str) else page
    path = page.request.full_path.removesuffix("?")
    return [PageForm(client, path, node) for node in page.html.css("main form[method=post]")]


def form_on(client, page, field="form_name"):
    return next(form for form in forms_on(client, page) if field in form.fields)


def count(model):
    return db.session.scalar(select(func.count()).select_from(model))


def sign_in_again(client, login_page, user):
    return form_on(client, login_page).post(email=user.email, password=PASSWORD)


@pytest.fixture
def all_forms(app, admin, mail, configure):
    fill_shop(admin, app.test_client())
    configure(smtp_url=None)
    found = {form.action: (path, form) for path in pages_to_get(app, admin) for form in forms_on(admin, path)}
    assert len(found) > 25
    return list(found.values())


def test_every_template_gives_its_forms_an_id():
    for file in Path(pm.__file__).parent.glob("templates/**/*.html"):
        for form in re.findall(r'<form[^>]*method="post".*?</form>', file.read_text(), re.S):
            assert "csrf()" in form or file.parent.name in ("opt_out", "buyer"), file


@one_database
@pytest.mark.slow
def test_every_form_acts_once(all_forms):
    acted = 0
    for _path, form in sorted(all_forms, key=lambda each: "delete" in each[1].action):
        if not re.match(r"/users/\d+/delete", form.action):
            before, first = count(AuditEntry), form.post()
            entries, second = count(AuditEntry), form.post()
            assert (count(AuditEntry), second.status_code) == (entries, first.status_code), form.action
            assert errors_of(second) == errors_of(first), form.action
            acted += entries > before
    assert acted > 5


@one_database
@pytest.mark.slow
def test_every_form_that_edits_notices_another_save(admin, all_forms):
    for _path, form in all_forms:
        if "form_name" in form.fields and not EDITS_NOTHING.search(form.action.partition("?")[0]):
            assert "seen" in form.fields, form.action
            assert "Someone else saved" in form.post(seen="an earlier state").words, form.action
            assert "Someone else saved" not in form.post().words, form.action


@one_database
@pytest.mark.slow
def test_every_form_gives_back_what_was_typed_after_the_session_has_ended_but_no_password(app, admin, all_forms):
    for _path, form in all_forms:
        if form.texts:
            browser, saves = AdminClient(app, app.response_class), select(AuditEntry.id).filter_by(action="changed")
            before = db.session.scalars(saves).all()
            login = form.post(browser, **{form.texts[0]: TYPED}, **dict.fromkeys(form.passwords, "hunter2"))
            assert "Your session has ended" in login.words, form.action
            page = sign_in_again(browser, login, admin.user)
            assert form_on(browser, page, "kept_form").fields[form.texts[0]] == [TYPED], form.action
            assert ("hunter2" in page.text, db.session.scalars(saves).all()) == (False, before), form.action


def test_a_second_tab_of_the_settings_does_not_undo_test_mode(admin):
    first, second = form_on(admin, "/settings"), form_on(admin, "/settings")
    first.post(test_mode="on")
    refused = second.post(sender_name="Shop")
    assert "changed: Test Mode" in errors_of(refused)[""]
    assert "are saved" in form_on(admin, refused).post().words
    assert (settings().test_mode, settings().sender_name) == (True, "Shop")


@one_database
def test_a_second_tab_does_not_let_a_disabled_user_in_again(admin):
    user = make_user()
    first, second = (form_on(admin, f"/users/{user.id}") for _ in range(2))
    first.post(active=None)
    form_on(admin, second.post(email="new@example.com")).post()
    assert (user.active, user.email) == (False, "new@example.com")


def at_once(app, admin, *requests):
    """Each request has a browser's cookie, and a thread and a connection of its own."""
    start, cookie = Barrier(len(requests)), admin.get_cookie("pm_session").value

    def post(request):
        browser = AdminClient(app, app.response_class)
        browser.set_cookie("pm_session", cookie)
        start.wait()
        with app.app_context():
            return request[0].post(browser, **request[1])

    db.session.commit()
    with ThreadPoolExecutor() as pool:
        return list(pool.map(post, requests))


def test_of_two_saves_at_one_moment_one_is_told(app, admin):
    path = f"/stores/{make_store().id}"
    pages = at_once(app, admin, *((form_on(admin, path), {"name": name}) for name in "AB"))
    assert sorted("Someone else saved" in page.words for page in pages) == [False, True]


def test_two_clicks_at_one_moment_make_one_secret_which_both_show_and_no_row_holds(app, admin):
    form = form_on(admin, f"/sources/{make_source().id}/secret/rotate", "confirmed")
    first, second = at_once(app, admin, (form, {}), (form, {}))
    assert first.text == second.text
    secret = first.html.css_first(".alert-warning input[readonly]").attrs["value"]
    assert secret not in db.session.scalars(select(Submission.reply)).one()


def test_two_clicks_at_one_moment_send_one_test_and_the_next_page_can_send_another(app, admin, mail):
    report(placed())
    form = form_on(admin, f"/rules/{make_rule().id}")
    first, second = at_once(app, admin, *[(form, {"send_test": "yes"})] * 2)
    assert (len(mail.recipients), first.text) == (1, second.text)
    form_on(admin, second).post(send_test="yes")
    assert len(mail.recipients) == 2


def test_an_upload_outlasts_an_ended_session_and_then_a_mistake(app, admin, visitor):
    login = form_on(admin, "/documents/new").post(visitor, skus="A", file=upload("sheet.pdf", PDF))
    refused = form_on(visitor, sign_in_again(visitor, login, admin.user)).post()
    assert (errors_of(refused).keys(), count(Document)) == ({"title"}, 0)
    form_on(visitor, refused).post(title="Sheet")
    assert db.session.scalars(select(Document)).one().revisions[0].file_name == "sheet.pdf"


@one_database
def test_an_upload_just_past_the_limit_is_an_error_at_its_field(admin):
    large = upload("a.pdf", PDF + bytes(200 * MEGABYTE))
    page = form_on(admin, "/documents/new").post(title=TYPED, skus="A", file=large)
    assert "200 MB" in errors_of(page)["file"]
    assert form_on(admin, page).fields["title"] == [TYPED]


@one_database
def test_kept_work_is_for_its_own_user_alone(admin, visitor):
    form = form_on(admin, "/stores/new")
    form.post(visitor, name=TYPED, form_id="made up")
    assert count(KeptForm) == 0
    page = sign_in_again(visitor, form.post(visitor, name=TYPED), make_user())
    assert (page.status_code, TYPED in page.text) == (404, False)


@one_database
def test_a_form_from_before_the_last_sign_in_comes_back_unsaved(admin):
    form = form_on(admin, f"/stores/{(store := make_store()).id}")
    page = form.post(admin.sign_in(admin.user), name=TYPED)
    assert store.name != TYPED
    form_on(admin, page).post()
    assert (store.name, count(KeptForm)) == (TYPED, 0)


@one_database
def test_what_was_typed_for_a_deleted_store_can_be_copied(admin):
    form = form_on(admin, f"/stores/{(store := make_store()).id}")
    admin.submit(f"/stores/{store.id}/delete", confirmed="yes")
    page = form.post(footer=TYPED)
    assert ("Someone deleted this" in page.words, TYPED in page.text, count(Store)) == (True, True, 1)


@one_database
def test_a_password_without_a_user_name_is_an_error(admin):
    assert "username" in errors_of(form_on(admin, "/settings/mail-server").post(host="localhost", password="secret"))
