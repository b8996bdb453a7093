"""What the well-known relays want in DNS."""

from typing import NamedTuple


class Provider(NamedTuple):
    spf_include: str | None = None
    selectors: tuple[str, ...] = ()  # none if it makes one up for each domain
    has_own_envelope: bool = False  # it takes the bounces itself, so receivers check SPF on its domain


_GOOGLE = Provider("_spf.google.com", ("google",))
_BREVO = Provider("spf.brevo.com", ("brevo1", "brevo2", "mail"), has_own_envelope=True)
_MICROSOFT = Provider("spf.protection.outlook.com", ("selector1", "selector2"))
_BY_DOMAIN = {
    "amazonaws.com": Provider("amazonses.com", has_own_envelope=True),
    "brevo.com": _BREVO,
    "gmail.com": _GOOGLE,
    "mailgun.org": Provider("mailgun.org", ("mx", "smtp", "k1", "krs", "mailo", "pic", "pdk1", "pdk2")),
    "office365.com": _MICROSOFT,
    "outlook.com": _MICROSOFT,
    "postmarkapp.com": Provider("spf.mtasv.net", has_own_envelope=True),
    "sendgrid.net": Provider("sendgrid.net", ("s1", "s2"), has_own_envelope=True),
    "sendinblue.com": _BREVO,
}


def provider_of(host: str) -> Provider:
    unknown = Provider(selectors=("default", "dkim", "mail", "selector1", "selector2", "google", "s1", "k1"))
    return _BY_DOMAIN.get(".".join(host.rstrip(".").split(".")[-2:]), unknown)
