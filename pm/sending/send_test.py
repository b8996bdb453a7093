"""Send Test: one message, sent at once and outside the queue."""

from collections.abc import Mapping
from contextlib import closing

from flask_babel import gettext as _

from pm.accounts import audit
from pm.content.models import Template
from pm.errors import UserError
from pm.extensions.database import db
from pm.rendering.attachments import distinct_files
from pm.rendering.previews import Preview, preview
from pm.rendering.samples import Sample
from pm.rules.models import Rule
from pm.sending.inline_pictures import inline_pictures
from pm.sending.mime import build_message, encode_pdfs
from pm.sending.prepared_email import sender_settings
from pm.sending.smtp import SmtpTransport
from pm.sending.transport import Envelope, InDoubt, NotSent, TooLarge
from pm.stores.fields import check_address
from pm.stores.mail_server import mail_server
from pm.text import translatable


def send_rule_test(rule: Rule, template: Template, sample: Sample, address: str, anonymous: bool) -> str:
    """Renders the rule's email for the sample order, records the test in the audit trail, and sends it."""
    shown = preview(rule, template, sample.order, sample.items, anonymous, sample.event_ref)
    audit.record(translatable("tested"), "rules", rule.name, order=sample.order.number)
    return send_test(shown, address, inline_pictures(template, shown.context.store))


def send_test(shown: Preview, address: str, pictures: Mapping[str, bytes] | None = None) -> str:
    """Sends at once, to this address alone, whatever the Test Mode setting says. Returns the mail server's reply."""
    if shown.failure:
        raise UserError(shown.failure)
    address, store_id = check_address(address), shown.context.store.id
    sender, server = sender_settings(shown.rule, store_id), mail_server(store_id)
    if not server:
        raise UserError(_("Set up the mail server first, under Settings."))
    if not sender.sender_email:
        raise UserError(_("Enter a sender address first, under Settings."))
    pdfs = encode_pdfs(distinct_files(shown.context.attached_files))
    message = build_message(shown.rendered, sender, ("", address), pdfs, "test", shown.opt_out_url, pictures=pictures)
    with closing(SmtpTransport(server)) as transport:
        db.session.commit()  # no transaction stays open during SMTP
        try:
            return transport.send(Envelope(sender.sender_email, address), message).reply
        except (NotSent, InDoubt) as error:
            if not (isinstance(error, TooLarge) and (lighter := shown.lighter(error.excess))):
                raise UserError(error.reason.translated()) from None
    return send_test(lighter, address, pictures)
