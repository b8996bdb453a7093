"""Everything that is served over HTTP."""

from functools import partial
from importlib import import_module

from flask import Flask
from flask_bootstrap import Bootstrap5
from jinja2.environment import TemplateModule
from werkzeug.local import LocalProxy

from pm.reports.wording import EVENT_NAMES
from pm.web import names
from pm.web.access import init_access
from pm.web.error_pages import init_error_pages
from pm.web.forms import acting_once, keeping
from pm.web.forms.ids import new_form_id
from pm.web.http.headers import init_headers
from pm.web.http.limits import init_limits
from pm.web.http.proxies import init_proxies
from pm.web.localisation import init_localisation
from pm.web.navigation import home_url, navigation
from pm.web.widgets.grid import url_with

# The modules that have a `blueprint`. Named and not imported, so that commands and workers start without them.
BLUEPRINTS = (
    "admin.accounts.forgotten_password",
    "admin.accounts.profile",
    "admin.accounts.roles",
    "admin.accounts.sessions",
    "admin.accounts.sign_in",
    "admin.accounts.single_sign_on",
    "admin.accounts.tokens",
    "admin.accounts.two_factor",
    "admin.accounts.users",
    "admin.audit.views",
    "admin.backtest",
    "admin.banners",
    "admin.conditions.views",
    "admin.content.blocks",
    "admin.content.notices",
    "admin.content.templates",
    "admin.content.history",
    "admin.coverage",
    "admin.delivery_reports",
    "admin.documents.bulk",
    "admin.documents.views",
    "admin.explanations",
    "admin.jobs",
    "admin.kept_form",
    "admin.loads",
    "admin.log.changes",
    "admin.log.views",
    "admin.mail_server",
    "admin.mailboxes",
    "admin.mailings",
    "admin.orders",
    "admin.overview",
    "admin.pictures",
    "admin.privacy",
    "admin.products",
    "admin.proof",
    "admin.recalls.buyers",
    "admin.recalls.letters",
    "admin.recalls.views",
    "admin.resume",
    "admin.rules.switches",
    "admin.rules.figures",
    "admin.rules.views",
    "admin.search",
    "admin.sender_check",
    "admin.serials",
    "admin.settings",
    "admin.sources.notifications",
    "admin.sources.package",
    "admin.sources.views",
    "admin.stores",
    "admin.suppressions",
    "admin.webhooks",
    "api.events",
    "api.feedback",
    "api.health",
    "api.hooks",
    "api.management.emails",
    "api.management.entries",
    "api.management.mailings",
    "api.management.orders",
    "api.management.products",
    "api.management.responses",
    "api.management.suppressions",
    "api.openapi",
    "api.packages",
    "api.success_blocks",
    "mail_frame",
    "public.answers",
    "public.documents",
    "public.notices",
    "public.opt_out",
    "public.pictures",
)


def init_web(app: Flask) -> None:
    init_proxies(app)
    _init_templates(app)
    init_localisation(app)
    init_limits(app)
    app.before_request(keeping.keep_if_session_ended)  # before the guard, which would turn the request away
    init_access(app)
    app.before_request(acting_once.run_or_repeat)  # before files are added: a repeat is known by what the browser sent
    app.before_request(keeping.add_kept_files)
    app.after_request(acting_once.remember_reply)
    app.after_request(keeping.discard_once_saved)
    init_headers(app)
    init_error_pages(app)


def add_routes(app: Flask) -> None:
    for name in BLUEPRINTS:
        app.register_blueprint(import_module(f"pm.web.{name}").blueprint)


def _init_templates(app: Flask) -> None:
    Bootstrap5(app)
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.globals.update(navigation=navigation, home_url=home_url, url_with=url_with, **names.FOR_PAGES)
    app.jinja_env.globals.update(new_form_id=new_form_id, EVENT_NAMES=EVENT_NAMES)
    # Nearly every page needs these macros, so none imports them. Loading them at first use keeps commands quick.
    app.jinja_env.globals.update({name: LocalProxy(partial(_macros, app, name)) for name in ("ui", "forms", "grid")})


def _macros(app: Flask, name: str) -> TemplateModule:
    return app.jinja_env.get_template(f"macros/{name}.html").module
