"""The pages that templates and blocks share."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, cast

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import LazyString
from flask_babel import gettext as _
from sqlalchemy import func, select
from sqlalchemy.orm import defer

from pm.accounts.models import Permission
from pm.content.models import Block, Template
from pm.content.warnings import content_warnings
from pm.extensions.database import db
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.setup.actions import delete_content, submit_content
from pm.text import storable
from pm.web.access import requires
from pm.web.admin.content.forms import MAX_FIELDS, ContentForm
from pm.web.admin.content.preview import preview_of
from pm.web.admin.content.section_forms import KIND_NAMES
from pm.web.admin.content.variables import snippets
from pm.web.forms.editing import DELETED
from pm.web.forms.pictures import MEGABYTES_WITH_PICTURES, upload_reply
from pm.web.forms.questions import confirm
from pm.web.http.limits import accepts
from pm.web.navigation import done
from pm.web.widgets.grid import page_of

FORM_MEGABYTES = 20


@dataclass(frozen=True)
class Editor:
    model: type[Template] | type[Block]
    saved: LazyString
    deleted: LazyString
    without_it: LazyString  # what becomes of the rules that use a deleted one

    def add_routes(self, blueprint: Blueprint) -> None:
        """Adds the routes that are the same for both kinds. Each kind has its own list and its own first text."""

        @blueprint.route(f"/<int:{self._id_name}>", methods=["GET", "POST"])
        @requires(Permission.TEMPLATES)
        @accepts(FORM_MEGABYTES, MAX_FIELDS)
        def edit(**ids: int) -> ResponseReturnValue:
            return self.edit(ids[self._id_name])

        @blueprint.post("/preview")
        @requires(Permission.TEMPLATES)
        @accepts(FORM_MEGABYTES)
        def preview() -> str:
            users = self._users()[request.args.get("id", 0, type=int)]
            form = ContentForm(self.model)
            showing = preview_of(form, users, lenient="checked" not in request.args)
            return render_template("content/preview.html", showing=showing, form=form)

        @blueprint.post("/translations")
        @requires(Permission.TEMPLATES)
        @accepts(FORM_MEGABYTES)
        def translations() -> str:
            form = ContentForm(self.model)
            variant = form.opened_variant or abort(400)
            return render_template("content/translations.html", form=form, variant=variant, kinds=KIND_NAMES)

        @blueprint.post("/picture")
        @requires(Permission.TEMPLATES)
        @accepts(MEGABYTES_WITH_PICTURES)
        def picture() -> ResponseReturnValue:
            return upload_reply()

        @blueprint.route(f"/<int:{self._id_name}>/delete", methods=["GET", "POST"])
        @requires(Permission.TEMPLATES)
        def delete(**ids: int) -> ResponseReturnValue:
            return self.delete(ids[self._id_name])

    def grid(self) -> dict[str, Any]:
        model = self.model
        sorts = {"name": func.lower(model.name), "updated": model.updated_at}
        page = page_of(select(model).options(defer(model.body)), model.id, sorts, default="name")
        return {"page": page, "users": self._users()}

    def new(self, **stored: Any) -> ResponseReturnValue:
        if request.method == "POST":
            return self._submit(None)
        if original := request.args.get("copy"):
            content = db.first_or_404(select(self.model).filter_by(code=storable(original)))
            return self._page(ContentForm.showing(content, name=_("Copy of %(name)s", name=content.name)))
        return self._page(ContentForm.starting(self.model, stored))

    def edit(self, content_id: int) -> ResponseReturnValue:
        if not (content := self._find(content_id)):
            return self._after_deletion()
        if isinstance(content, Template) and content.notice:
            return redirect(url_for("notices.edit", template_id=content.id))
        if request.method == "POST":
            return self._submit(content)
        form = ContentForm.showing(content)
        form.mark_seen(content)
        with form.catching_errors():
            return self._page(form, content, warnings=content_warnings(content))
        return self._page(form, content)

    def delete(self, content_id: int) -> ResponseReturnValue:
        content = self._find(content_id) or abort(404)
        consequence = _("No rule uses it.")
        if names := [f"• {rule.name}" for rule in delete_content(content, dry_run=True)]:
            consequence = "\n".join([str(self.without_it), *names])
        question = _("Delete %(name)s?", name=content.name)
        confirm(question, consequence, _("Delete"), url_for(".index"))
        delete_content(content)
        return done(str(self.deleted), url_for(".index"))

    def _submit(self, content: Template | Block | None) -> ResponseReturnValue:
        form = ContentForm(self.model)
        if "add_variant" in request.form:
            form.add_variant()
        elif form.check():
            with form.catching_errors():
                return self._save(form, content)
        return self._page(form, content)

    def _after_deletion(self) -> ResponseReturnValue:
        """Shows what was entered, and saves it as a new one at the next press."""
        if (form := ContentForm(self.model)).seen == DELETED and request.method == "POST":
            return self._submit(None)
        if not form.seen:
            abort(404)
        form.report_deleted()
        return self._page(form)

    def _save(self, form: ContentForm, content: Template | Block | None) -> ResponseReturnValue:
        if content:
            form.claim(content)
        content = submit_content(content, self.model(**form.columns()))
        flash(str(self.saved))
        place: dict[str, Any] = {self._id_name: content.id}
        return redirect(url_for(".edit", **place))

    def _page(self, form: ContentForm, content: Template | Block | None = None, **more: Any) -> str:
        users = self._users()[content.id] if content else []
        page = f"content/{self.model.__name__.lower()}.html"
        return render_template(
            page, form=form, content=content, users=users, snippets=snippets, kinds=KIND_NAMES, **more
        )

    def _find(self, content_id: int) -> Template | Block | None:
        return cast(Template | Block | None, db.session.get(self.model, content_id))

    @property
    def _id_name(self) -> str:
        return f"{self.model.__name__.lower()}_id"

    def _users(self) -> defaultdict[int, list[Rule]]:
        """The rules by the template or block that they use, the active ones first.

        A rule whose action is off counts too: it keeps its choice, and its waiting emails still go.
        """
        users = defaultdict(list)
        for rule in sorted(rules_by_id().values(), key=lambda rule: not rule.active):
            users[getattr(rule, self._id_name)].append(rule)
        return users
