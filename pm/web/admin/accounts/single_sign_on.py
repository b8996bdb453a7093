"""Single sign-on: setting up the provider, linking an account to it, and signing in through it."""

from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, abort, flash, make_response, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from werkzeug import Response
from wtforms import PasswordField, StringField, URLField

from pm.accounts import oidc, single_sign_on
from pm.accounts.models import Permission, SignInProvider
from pm.accounts.sign_in import confirm_password
from pm.accounts.single_sign_on import sign_in_provider
from pm.errors import UserError
from pm.web.access import own_session, public, requires, signed_in, signed_in_user, visitor
from pm.web.admin.accounts.entering import enter
from pm.web.admin.accounts.profile import CurrentPasswordForm
from pm.web.forms import Form, at_most, required
from pm.web.forms.questions import confirm
from pm.web.http.headers import CONTENT_SECURITY_POLICY
from pm.web.http.proxies import public_url
from pm.web.navigation import done, local_url

blueprint = Blueprint("single_sign_on", __name__)

_ATTEMPTS = "sso_attempts"  # in the cookie
_MOST_ATTEMPTS = 3  # one for each tab, as far as a cookie has room
# Browsers apply form-action to each redirect after a post, and a provider may pass through any number of hosts.
_LINK_PAGE_POLICY = CONTENT_SECURITY_POLICY.replace("form-action 'self'; ", "")


class ProviderForm(Form):
    name = StringField(_l("Name"), [required(_l("Enter the name that your users know it by.")), at_most(64)])
    issuer = URLField(_l("Issuer"), [at_most(500)])
    client_id = StringField(_l("Client ID"), [required(_l("Enter the client ID.")), at_most(255)])
    secret = PasswordField(_l("Client secret"), [at_most(1024)])


@blueprint.route("/users/single-sign-on", methods=["GET", "POST"])
@requires(Permission.USERS)
def edit() -> ResponseReturnValue:
    form = ProviderForm(obj=(provider := sign_in_provider()) or SignInProvider())
    if form.validate_on_submit():
        with form.catching_errors():
            single_sign_on.save_provider(**form.data)
            flash(_("The provider is saved. Users can now link their accounts, in their profiles."), "success")
            return redirect(url_for(".edit"))
    return render_template("users/provider.html", form=form, provider=provider, redirect_uri=_redirect_uri())


@blueprint.route("/users/single-sign-on/delete", methods=["GET", "POST"])
@requires(Permission.USERS)
def delete() -> ResponseReturnValue:
    provider = sign_in_provider() or abort(404)
    question, consequence = _("Delete %(name)s?", name=provider.name), _("Everybody then signs in with a password.")
    confirm(question, consequence, _("Delete"), url_for(".edit"))
    single_sign_on.remove_provider(provider)
    return done(_("Single sign-on is off."), url_for(".edit"))


@blueprint.route("/profile/single-sign-on", methods=["GET", "POST"])
@signed_in
def link() -> ResponseReturnValue:
    form, user, provider = CurrentPasswordForm(), signed_in_user(), sign_in_provider() or abort(404)
    if form.validate_on_submit():
        with form.catching_errors():
            confirm_password(user, form.data["current"], request.remote_addr or "")
            if "unlink" not in request.form:
                return _send_to(provider, links_for=own_session().id)
            single_sign_on.unlink(user)
            return done(_("The link is removed."), url_for("profile.index"))
    page = render_template("users/link.html", form=form, provider=provider)
    return make_response(page, {"Content-Security-Policy": _LINK_PAGE_POLICY})


@blueprint.get("/login/sso")
@public
def start() -> ResponseReturnValue:
    wanted = local_url(request.args.get("next"))
    try:
        return _send_to(sign_in_provider() or abort(404), wanted=wanted)
    except UserError as error:
        flash(str(error), "danger")
        return redirect(url_for("sign_in.login", next=wanted))


@blueprint.get("/login/sso/callback")
@public
def callback() -> ResponseReturnValue:
    provider = sign_in_provider() or abort(404)
    attempt, issuer, links_for, wanted = _take_attempt(request.args.get("state", ""))
    try:
        if issuer != provider.issuer or (links_for and not (visitor() and own_session().id == links_for)):
            raise UserError(_("This sign-in has expired, or began in another browser. Start again."))
        subject = oidc.finish(provider, oidc.Attempt(*attempt), request.args)
        if not links_for:
            return enter(single_sign_on.linked_user(provider, subject), wanted)
        single_sign_on.link(signed_in_user(), provider, subject)
        flash(_("You can now sign in with %(name)s.", name=provider.name), "success")
    except UserError as error:
        flash(str(error), "danger")
    return redirect(url_for("profile.index") if visitor() else url_for("sign_in.login", next=wanted))


def _send_to(provider: SignInProvider, links_for: int | None = None, wanted: str | None = None) -> Response:
    """`links_for` is the session whose user has just given their password in order to be linked."""
    url, attempt = oidc.begin(provider, _redirect_uri())
    begun = (list(attempt), provider.issuer, links_for, wanted)
    session[_ATTEMPTS] = [*session.get(_ATTEMPTS, ()), begun][-_MOST_ATTEMPTS:]
    return redirect(url)


def _take_attempt(state: str) -> tuple[Any, ...]:
    """Each can be finished once."""
    by_state = {oidc.Attempt(*each[0]).state: each for each in session.get(_ATTEMPTS, ())}
    found = tuple(by_state.pop(state, (None,) * 4))
    session[_ATTEMPTS] = list(by_state.values())
    return found


def _redirect_uri() -> str:
    """On the host that has the browser's cookie. If that is the public one, its address knows about HTTPS."""
    known = urlsplit(public_url())
    return url_for(".callback", _external=True, _scheme=known.scheme if known.netloc == request.host else None)
