"""What must hold of a rule before it is saved, from the form and the set-up file alike."""

from flask_babel import gettext as _

from pm.documents.pdfs import LARGE_PDF_BYTES, MAX_PDF_BYTES
from pm.errors import UserError
from pm.matching.patterns import MAX_PATTERNS, MAX_SKU_LENGTH, MAX_STARS, ParsedPatterns, read_patterns
from pm.rules.models import Rule

MAX_DELAY_MINUTES = 10 * 366 * 24 * 60
MAX_REPEAT_DAYS = 3_650
MAX_COPIES = 20


def check_patterns(skus: str) -> ParsedPatterns:
    reading = read_patterns(skus)
    if len(reading.patterns) > MAX_PATTERNS:
        raise UserError(_("Use at most 50,000 patterns. A * can stand for many SKUs."), "skus")
    if any(len(pattern.replace("*", "")) > MAX_SKU_LENGTH for pattern in reading.patterns):
        raise UserError(_("A SKU has at most 255 characters. Put each pattern on its own line."), "skus")
    if any(pattern.count("*") > MAX_STARS for pattern in reading.patterns):
        raise UserError(_("Use * at most 256 times in a pattern. One stands for any text."), "skus")
    if not reading.patterns:
        raise UserError(" ".join(pattern_warnings(reading)) or _("Enter at least one SKU or pattern."), "skus")
    return reading


def check_rule(rule: Rule) -> list[str]:
    """Refuses a rule that cannot work, and gives warnings about one that may not do what was meant."""
    warnings = pattern_warnings(check_patterns(rule.skus))
    if not rule.sends_email and not rule.shows_block:
        raise UserError(_("Switch on at least one action: the email or the success block."), "sends_email")
    if rule.sends_email and rule.template_id is None:
        warnings.append(_("The rule has no template, so its emails will fail."))
    if rule.shows_block and rule.block_id is None:
        warnings.append(_("The rule has no block, so it shows nothing."))
    if len(rule.copy_to) > MAX_COPIES:
        raise UserError(_("Use at most %(most)s copy addresses.", most=MAX_COPIES), "copy_to")
    return warnings + check_pdf_size(sum(attachment.size for attachment in rule.attachments))


def check_pdf_size(size: int) -> list[str]:
    """Of a rule's PDFs together. Gives warnings."""
    if size > MAX_PDF_BYTES:
        raise UserError(_("The PDFs together pass the limit of 20 MB. Remove or shrink some."), "attachments")
    if size > LARGE_PDF_BYTES:
        return [_("The PDFs together are larger than 7 MB, which some mail servers refuse.")]
    return []


def pattern_warnings(reading: ParsedPatterns) -> list[str]:
    unclosed = [_("Line %(line)s is left out. Close its quote.", line=line) for line in reading.spoiled_lines[:5]]
    joined = [
        _("%(pattern)s is read as one pattern. Did you mean two? Then put a comma between them.", pattern=pattern)
        for pattern in reading.with_semicolons[:5]
    ]
    hidden = [
        _("%(pattern)s holds a no-break space or an invisible character. Type it again.", pattern=pattern)
        for pattern in [pattern for pattern in reading.patterns if not pattern.isprintable()][:5]
    ]
    return unclosed + joined + hidden
