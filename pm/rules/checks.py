"""What must hold of a rule before it is saved, from the form and the set-up file alike."""

from flask_babel import gettext as _

from pm.documents.pdfs import LARGE_PDF_BYTES, MAX_PDF_BYTES
from pm.errors import UserError
from pm.rules.late_facts import late_fact_warnings
from pm.rules.models import Rule
from pm.rules.sku_warnings import sku_warnings
from pm.stores.when import check_products

MAX_DELAY_MINUTES = 10 * 366 * 24 * 60
MAX_REPEAT_DAYS = 3_650
MAX_COPIES = 20


def check_rule(rule: Rule) -> list[str]:
    """Refuses a rule that cannot work, and returns warnings about one that may not do what was meant."""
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
