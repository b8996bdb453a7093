"""The rule form, and how its fields and a rule's columns turn into each other."""

from functools import cached_property
from typing import Any, Self

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, Field, SelectField, SelectMultipleField, StringField, TextAreaField, ValidationError

from pm.content.checks import check_syntax
from pm.content.sections.kinds import check_markdown
from pm.content.starters import first_block
from pm.errors import UserError
from pm.matching.patterns import ParsedPatterns, read_patterns
from pm.reports.wording import condition_wording
from pm.rules.checks import MAX_DELAY_MINUTES, MAX_REPEAT_DAYS, needs_products
from pm.rules.definition import EmailDefinition, RuleDefinition
from pm.rules.hours import WEEKDAYS, SendingHours
from pm.rules.late_facts import late_fact_warnings
from pm.rules.models import DECIDING_COLUMNS, EMAIL_SENT, ONCE, Rule
from pm.rules.sku_warnings import sku_warnings
from pm.stores.fields import check_address, check_locale, pattern_warnings
from pm.stores.models import NO_STORE
from pm.text import one_line
from pm.web.admin.conditions.field import WhenField, names_products
from pm.web.admin.rules import choices
from pm.web.admin.rules.attachments import AttachmentsField
from pm.web.admin.rules.fields import ParsedField, read_addresses, read_choices, read_groups, whole_number, write_groups
from pm.web.forms import at_most, checked, required
from pm.web.forms.editing import EditForm
from pm.web.names import store_choices

# The fields that hold the value of the rule's column of the same name. The form has fields of its own for the schedule.
_COLUMNS = {*RuleDefinition.column_names(Rule), "store_ids", "sends_email", "shows_block"} - {"code"}
_EMAIL_COLUMNS = {*EmailDefinition.column_names(Rule), "document_kinds"} - {"delay_minutes", "hours"}
_SCHEDULE_FIELDS = ("delay", "delay_unit", "days", "opens", "closes", "repeat", "repeat_days")


def _check_kind(text: str) -> str:
    return one_line(text).lower()[:255]


class RuleForm(EditForm):
    name = StringField(_l("Name"), [required(_l("Enter a name.")), at_most(255), checked(one_line)])
    skus = TextAreaField(_l("SKUs"))
    when = WhenField(_l("Conditions"))
    match_children = BooleanField(_l("Match children"))
    store_ids = SelectMultipleField(
        _l("Stores"), coerce=int, invalid_choice_message=_l("A store that you chose is deleted. Choose again.")
    )
    customer_groups = ParsedField(_l("Customer groups"), read_groups, write_groups, default=list)

    sends_email = BooleanField(_l("Send email"))
    trigger = SelectField(_l("Trigger"), choices=choices.TRIGGERS, default="order.placed")
    after = SelectField(_l("After the email of"), [required(_l("Choose the rule that this one follows."))], default="")
    unless_reordered = BooleanField(_l("Cancel it if the buyer orders again"))
    delay = ParsedField(_l("Delay"), whole_number(0, MAX_DELAY_MINUTES), default=0)
    delay_unit = SelectField(_l("Unit"), choices=choices.UNITS, default="minutes")
    template = SelectField(_l("Template"), [required(_l("Choose a template."))], default="")
    subject = StringField(_l("Subject"), [required(_l("Enter a subject.")), checked(check_syntax)])
    body = TextAreaField(_l("Body"), [required(_l("Write the body.")), checked(check_markdown)])
    attachments = AttachmentsField(_l("Attach PDFs"))
    document_kinds = SelectMultipleField(_l("Attach documents from the library"), coerce=_check_kind)
    files = SelectField(_l("How documents are sent"), choices=choices.FILES, default="auto")
    keep_proof = BooleanField(
        _l("Keep proof of every email"),
        description=_l("Otherwise only an email with a file, or of a mailing, leaves proof."),
    )
    copy_to = ParsedField(_l("Copy to"), read_addresses, ", ".join, default=list)
    copy_method = SelectField(_l("Copy method"), choices=choices.COPY_METHODS, default="bcc")
    repeat = SelectField(_l("How often one buyer gets it"), choices=choices.REPEATS, default="always")
    repeat_days = ParsedField(_l("Days between emails"), whole_number(1, MAX_REPEAT_DAYS), default=30)
    optional = BooleanField(
        _l("Buyers can unsubscribe"),
        description=_l(
            "Makes the email optional and adds a link to opt out. Leave it off for emails that a buyer must "
            "get, such as a safety sheet."
        ),
    )
    language = SelectField(_l("Language of the text"), choices=choices.TEXT_LANGUAGES, default="order")
    document_language = SelectField(
        _l("Language of the documents"), choices=choices.DOCUMENT_LANGUAGES, default="order"
    )
    fallback_locale = StringField(_l("Fallback language"), [checked(check_locale)])
    sender_name = StringField(_l("Sender's name"), [at_most(255), checked(one_line)])
    reply_to = StringField(_l("Address for replies"), [checked(check_address)])
    hours = BooleanField(_l("Keep to sending hours"))
    days = SelectMultipleField(_l("Days"), [required(_l("Choose at least one day."))], choices=choices.days)
    opens = StringField(_l("From"))
    closes = StringField(_l("Until"))

    # Last of the email's fields, since it hides the module of the same name from the lines below it.
    choices = ParsedField(_l("Choices for a recall"), read_choices, ", ".join, default=list)

    shows_block = BooleanField(_l("Show success block"))
    block = SelectField(_l("Block"), [required(_l("Choose a block."))], default="")
    block_body = TextAreaField(
        _l("Content"),
        [required(_l("Write the content.")), checked(check_markdown)],
        default=lambda: "## {}\n\n{}".format(*first_block()),
    )

    active = BooleanField(_l("Active"))
    cancel_waiting = BooleanField(_l("Cancel the waiting emails"))
    test_address = StringField(_l("Send a test to"))
    order_number = StringField(_l("Preview on order"))

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.store_ids.choices = store_choices()
        if NO_STORE in (self.store_ids.data or ()):  # unticking it is the choice of all stores
            self.store_ids.choices = {str(NO_STORE): _("A deleted store")} | store_choices()
        self.template.choices, self.block.choices = choices.templates(), choices.blocks()
        self.after.choices = choices.earlier_rules()
        self.document_kinds.choices = choices.document_kinds(self.document_kinds.data or [])

    @classmethod
    def showing(cls, rule: Rule, **changes: Any) -> Self:
        hours = rule.hours or {"days": WEEKDAYS[:5], "from": "09:00", "to": "17:00"}
        data = {name: getattr(rule, name) for name in (*_COLUMNS, *_EMAIL_COLUMNS, "attachments", "hours")}
        data |= {"template": rule.template_id or "", "block": rule.block_id or "", "after": rule.after or ""}
        data["delay"], data["delay_unit"] = choices.in_largest_unit(rule.delay_minutes)
        data |= {"days": hours["days"], "opens": hours["from"], "closes": hours["to"]}
        data["repeat"] = {None: "always", ONCE: "once"}.get(rule.repeat_days, "days")
        if rule.repeat_days:
            data["repeat_days"] = rule.repeat_days
        return cls(formdata=None, data=data | changes)

    def check(self, testing: bool = False) -> bool:
        """Validates the fields that are saved. A test needs no name."""
        self.validate()
        if self.attachments.data and (starter := choices.starter_of(self.template.data)):
            # The rule's own PDF keeps the starter's promise. A kind that the library lacks would fail every email.
            lacking = {*starter.settings.get("document_kinds", ())} - choices.kinds_in_library()
            self.document_kinds.data = [kind for kind in self.document_kinds.data or () if kind not in lacking]
        if testing:
            self.name.errors = []
        for name in self._hidden_fields():
            self[name].errors = []
        if not self.sends_email.data and not self.shows_block.data:
            self.add_error(
                UserError(_("Switch on at least one action: the email or the success block."), "sends_email")
            )
        return not self.errors

    def undo_hidden_mistakes(self, rule: Rule) -> list[Field]:
        """Nobody sees a mistake in an action that is off. Such a field gets the rule's value back, and is returned."""
        wrong = [] if self.has_block else ["block"]
        if not self.sends_email.data:
            self.check()
            wrong += [name for name in (*_EMAIL_COLUMNS, *_SCHEDULE_FIELDS) if self[name].errors]
            wrong += ["trigger"] if self.after.errors else []
            wrong += [] if self.has_template else ["template"]
        # An empty choice is no mistake: it takes the template or block off the rule.
        undone = [field for field in self if field.name in wrong and (field.errors or field.data)]
        stored = self.showing(rule) if undone else self
        for field in undone:
            field.process(None, stored[field.name].data)
            field.raw_data = None
        return undone

    def add_error(self, error: UserError) -> None:
        name = "store_ids" if error.field == "stores" else error.field and error.field.removeprefix("email.")
        super().add_error(UserError(str(error), name))

    def validate_skus(self, field: Field) -> None:
        if needs_products(field.data or "", self.is_follow_up, self.shows_block.data):
            names_products(self, field)

    def validate_delay(self, field: Field) -> None:
        if self._delay_minutes > MAX_DELAY_MINUTES:
            raise ValidationError(_("Use a delay of at most ten years."))

    def validate_opens(self, field: Field) -> None:
        checked(lambda text: SendingHours.read({"from": text}) and text)(self, field)

    validate_closes = validate_opens

    def columns(self) -> dict[str, Any]:
        """Call it after `check`. It leaves out invalid fields. An action that is off keeps its fields."""
        columns = {name: self[name].data for name in (*_COLUMNS, *_EMAIL_COLUMNS) if not self[name].errors}
        after = columns.get("after") if self.is_follow_up else None
        return columns | self._schedule() | {"after": after or None}

    @property
    def is_follow_up(self) -> bool:
        return bool(self.trigger.data == EMAIL_SENT)

    @property
    def has_template(self) -> bool:
        """An action that is off needs none, but keeps one that was chosen or written."""
        return bool(
            self.sends_email.data or (self.body.data if self.template.data == choices.NEW else self.template.data)
        )

    @property
    def has_block(self) -> bool:
        return bool(self.shows_block.data or (self.block_body.data if writes_new(self.block) else self.block.data))

    @classmethod
    def column_labels(cls) -> dict[str, Any]:
        return {name: getattr(cls, name).args[0] for name in _COLUMNS | _EMAIL_COLUMNS}

    @property
    def email_options(self) -> list[Field]:
        """The email's fields that have no place of their own on the page, which lists them with the other options."""
        placed = {"after", "unless_reordered"}
        placed |= {"trigger", "choices", "copy_to", "copy_method", "document_kinds", "sender_name", "reply_to"}
        placed |= {"files", "keep_proof", "language", "document_language", "fallback_locale"}
        return [field for field in self if field.name in _EMAIL_COLUMNS - placed]

    @cached_property
    def reading(self) -> ParsedPatterns:
        return read_patterns(self.skus.data or "")

    @cached_property
    def sku_warnings(self) -> list[str]:
        if self.skus.errors:
            return pattern_warnings(self.reading)
        return sku_warnings(Rule(skus=self.skus.data or "", match_children=self.match_children.data), magento_hint=True)

    @property
    def sentence(self) -> str:
        conditions = self._as_typed.conditions
        if self.is_follow_up and not conditions.skus.patterns:
            asked = (each.describe(condition_wording()) for each in conditions if each is not conditions.skus)
            return " ".join(filter(None, (_("The items of the earlier email."), *asked)))
        return conditions.describe(condition_wording())

    @property
    def when_warnings(self) -> list[str]:
        return late_fact_warnings(self._as_typed)

    @cached_property
    def _as_typed(self) -> Rule:
        return Rule(**{name: self[name].data for name in (*DECIDING_COLUMNS, "shows_block")})

    @property
    def _delay_minutes(self) -> int:
        return int(self.delay.data * choices.MINUTES_IN.get(self.delay_unit.data, 1))

    def _schedule(self) -> dict[str, Any]:
        hours = None
        if self.hours.data and not (self.days.errors or self.opens.errors or self.closes.errors):
            typed = {"days": self.days.data, "from": self.opens.data, "to": self.closes.data}
            hours = SendingHours.read(typed).as_stored()
        return {
            "delay_minutes": min(self._delay_minutes, MAX_DELAY_MINUTES),
            "repeat_days": {"once": ONCE, "days": self.repeat_days.data}.get(self.repeat.data),
            "hours": hours,
        }

    def _hidden_fields(self) -> list[str]:
        email, block = self.has_template, self.has_block
        shown_if = {
            ("after",): self.is_follow_up,
            ("template",): email,
            ("subject", "body"): email and writes_new(self.template) and self.template.data == choices.NEW,
            ("days", "opens", "closes"): self.hours.data,
            ("repeat_days",): self.repeat.data == "days",
            ("block",): block,
            ("block_body",): block and writes_new(self.block),
        }
        return [name for names, shown in shown_if.items() if not shown for name in names]


def writes_new(choice: SelectField) -> bool:
    """Whether the template or block is written in this form. A user who may not do that has no such choice."""
    return not choice.errors and choice.data.startswith(choices.NEW)
