"""What must hold of a rule before it is saved, from the form and the set-up file alike."""

from flask_babel import gettext as _

from pm.documents.pdfs import LARGE_PDF_BYTES, MAX_PDF_BYTES
from pm.errors import UserError
from pm.rules.late_facts import late_fact_warnings
from pm.rules.models import EMAIL_SENT, Rule
from pm.rules.sku_warnings import sku_warnings
from pm.stores.when import check_products
from pm.text import trim

MAX_DELAY_MINUTES = 10 * 366 * 24 * 60
MAX_REPEAT_DAYS = 3_650
MAX_COPIES = 20


def check_rule(rule: Rule) -> list[str]:
    """Refuses a rule that cannot work, and returns warnings about one that may not do what was meant."""
    if rule.trigger == EMAIL_SENT and not rule.after:
        raise UserError(_("Name the rule whose email this one follows."), "email.after")
    if rule.after and rule.trigger != EMAIL_SENT:
        raise UserError(_('Only a rule with the trigger "email.sent" can follow another.'), "email.after")
    if needs_products(rule.skus, bool(rule.after), rule.shows_block):
        check_products(rule.skus, rule.when)
    warnings = sku_warnings(rule) + late_fact_warnings(rule)
    if not rule.sends_email and not rule.shows_block:
        raise UserError(_("Switch on at least one action: the email or the success block."), "email")
    if rule.sends_email and rule.template_id is None:
        warnings.append(_("The rule has no template, so its emails will fail."))
    if rule.shows_block and rule.block_id is None:
        warnings.append(_("The rule has no block, so it shows nothing."))
    if len(rule.copy_to) > MAX_COPIES:
        raise UserError(_("Use at most %(most)s copy addresses.", most=MAX_COPIES), "email.copy_to")
    return warnings + check_pdf_size(sum(attachment.size for attachment in rule.attachments))


def needs_products(skus: str, is_follow_up: bool, shows_block: bool) -> bool:
    """A follow-up can take its items from the earlier email. A success block cannot."""
    return bool(trim(skus)) or not is_follow_up or shows_block


def check_pdf_size(size: int) -> list[str]:
    """Checks the total size of a rule's PDFs, and returns warnings."""
    if size > MAX_PDF_BYTES:
        raise UserError(
            _("The PDFs together are larger than the limit of 20 MB. Remove some, or use smaller files."),
            "email.attachments",
        )
    if size > LARGE_PDF_BYTES:
        return [_("The PDFs together are larger than 7 MB, which some mail servers refuse.")]
    return []
