"""Saving, switching and deleting rules, templates, blocks and stores. It is here because it reaches the outbox too.

An action checks, changes, audits and commits. With `dry_run` it changes nothing, and returns what it would do.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import select

from pm.accounts import audit
from pm.content import definition as content_definition
from pm.content.models import Block, Template
from pm.documents.pdfs import discard_pdfs
from pm.errors import UserError
from pm.extensions.database import db, lock
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.by_hand.changes import waiting_count
from pm.outbox.cancel import cancel_many
from pm.outbox.models import Email
from pm.outbox.rescheduling import rescheduling
from pm.rules.chains import chain_of, check_unfollowed
from pm.rules.definition import save_draft
from pm.rules.models import Rule
from pm.setup.importing import Report, import_setup
from pm.stores.definition import StoreDefinition, save_store
from pm.stores.models import DEFAULT_STORE, NO_STORE, DeletedSource, Source, Store
from pm.text import translatable


@dataclass(frozen=True)
class RulesChanged:
    rules: Sequence[Rule]
    cancelled: int = 0
    still_waiting: int = 0  # emails that will go although their rule has stopped


def submit_rule(
    rule: Rule | None, draft: Rule, template: Template | None, block: Block | None, cancel_waiting: bool
) -> RulesChanged:
    """Saves the rule form's draft, with the template or block that was written in the form."""
    draft.template_id, draft.block_id = _saved_id(template), _saved_id(block)
    with rescheduling():
        rule = save_draft(rule, draft)
        if not (rule.active and rule.sends_email):
            return commit_stopped([rule], cancel_waiting)
        db.session.commit()
    return RulesChanged([rule])


def switch_rules_on(ids: Collection[int]) -> RulesChanged:
    rules = _locked_rules(ids)
    if names := ", ".join(rule.name for rule in rules if rule.store_ids == [NO_STORE]):
        raise UserError(
            _(
                "Nothing was switched on. Give these rules a store first, since theirs was deleted: %(names)s.",
                names=names,
            )
        )
    for rule in rules:
        rule.active = True
    db.session.commit()
    return RulesChanged(rules)


def switch_rules_off(ids: Collection[int], cancel_waiting: bool = False, dry_run: bool = False) -> RulesChanged:
    rules = _locked_rules(ids)
    if dry_run:
        waiting = count_waiting(rules)
        return RulesChanged(rules, cancelled=waiting) if cancel_waiting else RulesChanged(rules, still_waiting=waiting)
    for rule in rules:
        rule.active = False
    return commit_stopped(rules, cancel_waiting)


def delete_rules(ids: Collection[int], dry_run: bool = False) -> RulesChanged:
    rules = _locked_rules(ids)
    check_unfollowed(rules)
    if dry_run:
        return RulesChanged(rules, cancelled=count_waiting(rules))
    # Follow-ups first, since deleting a rule with many emails commits.
    cancelled = sum(map(delete_rule, sorted(rules, key=lambda rule: -len(chain_of(rule)))))
    db.session.commit()
    return RulesChanged(rules, cancelled)


def delete_rule(rule: Rule) -> int:
    """One step of `delete_rules`, which commits. Returns the number of emails that were cancelled."""
    hashes = [attachment.sha256 for attachment in rule.attachments]
    db.session.delete(rule)
    db.session.flush()
    check_unfollowed([rule])  # someone may have saved one since
    discard_pdfs(hashes)
    return cancel_many(Email.rule_id == rule.id, reasons.RULE_DELETED)


def submit_content(content: Template | Block | None, draft: Template | Block) -> Template | Block:
    content = content_definition.save_draft(content, draft)
    db.session.commit()
    return content


def delete_content(content: Template | Block, dry_run: bool = False) -> Sequence[Rule]:
    """Returns the rules that use it, the active ones first. They keep their action, and their emails will fail."""
    if not dry_run:
        lock([Rule.__tablename__])  # someone may be saving one of them
    field = "template_id" if isinstance(content, Template) else "block_id"
    rules = db.session.scalars(select(Rule).filter_by(**{field: content.id}).order_by(~Rule.active, Rule.id)).all()
    if not dry_run:
        for rule in rules:
            setattr(rule, field, None)
        db.session.flush()
        db.session.delete(content)
        db.session.commit()
    return rules


def submit_store(store: Store | None, values: dict[str, Any]) -> None:
    """Saves the store form. A store keeps its code."""
    with rescheduling():
        save_store(store or Store(), StoreDefinition.parse(values | {"code": store.code} if store else values))
        db.session.commit()


def left_without_store(store: Store) -> list[Rule]:
    """The rules that deleting the store switches off."""
    return [rule for rule in db.session.scalars(select(Rule).order_by(Rule.id)) if rule.store_ids == [store.id]]


def with_variant_for(store: Store) -> list[Template | Block]:
    """The templates and blocks that lose a variant when the store is deleted."""
    contents: list[Template | Block] = [
        *db.session.scalars(select(Template).order_by(Template.id)),
        *db.session.scalars(select(Block).order_by(Block.id)),
    ]
    return [each for each in contents if any(variant.get("store_id") == store.id for variant in each.variants)]


def delete_store(store: Store, dry_run: bool = False) -> int:
    """Returns the number of emails that are cancelled with it. Its orders and its log stay."""
    if store.code == DEFAULT_STORE:
        raise UserError(_("The default store cannot be deleted. You can rename it."))
    sources = db.session.scalars(select(Source)).all()
    if users := [source.name for source in sources if source.store_id == store.id]:
        raise UserError(_("Give these sources another store first: %(names)s.", names=", ".join(users)))
    if dry_run:
        return waiting_count(Email.store_id == store.id)
    for source in sources:
        source.store_map = {name: mapped for name, mapped in source.store_map.items() if mapped != store.id}
    for rule in left_without_store(store):
        rule.store_ids, rule.active = [NO_STORE], False
    for rule in db.session.scalars(select(Rule)).all():
        if store.id in rule.store_ids:
            rule.store_ids = [store_id for store_id in rule.store_ids if store_id != store.id]
    for content in with_variant_for(store):
        content.variants = [variant for variant in content.variants if variant.get("store_id") != store.id]
    db.session.delete(store)
    db.session.flush()
    cancelled = cancel_many(Email.store_id == store.id, reasons.STORE_DELETED)
    db.session.commit()
    return cancelled


def delete_source(source: Source, cancel_waiting: bool = False, dry_run: bool = False) -> int:
    """Returns the number of its orders' emails that wait or, with `cancel_waiting`, that were cancelled."""
    of_its_orders = Email.order.has(Order.source_id == source.id)
    waiting = waiting_count(of_its_orders)
    if dry_run:
        return waiting
    db.session.merge(DeletedSource(id=source.id, code=source.code))
    db.session.delete(source)
    if cancel_waiting:
        waiting = cancel_many(of_its_orders, reasons.SOURCE_DELETED)
    db.session.commit()
    return waiting


def import_file(path: Path, same_shop: bool | None = None) -> Report:
    with rescheduling():
        report = import_setup(path, same_shop)
        db.session.commit()
    return report


def count_waiting(rules: Sequence[Rule]) -> int:
    return waiting_count(Email.rule_id.in_([rule.id for rule in rules]))


def commit_stopped(rules: Sequence[Rule], cancel_waiting: bool) -> RulesChanged:
    cancelled = 0
    for rule in rules if cancel_waiting else ():
        if count := cancel_many(Email.rule_id == rule.id, reasons.RULE_SWITCHED_OFF):
            audit.record(translatable("cancelled"), "emails", rule.code, count=count)
        cancelled += count
    db.session.commit()
    # Counted again: an email may have been queued since the user was asked, or be too far along to cancel.
    return RulesChanged(rules, cancelled, count_waiting(rules))


def _locked_rules(ids: Collection[int]) -> Sequence[Rule]:
    lock([Rule.__tablename__])
    if rules := db.session.scalars(select(Rule).where(Rule.id.in_(ids)).order_by(Rule.id).with_for_update()).all():
        return rules
    raise UserError(_("Select at least one rule."))


def _saved_id(content: Template | Block | None) -> int | None:
    if not content:
        return None
    return content.id or content_definition.save_draft(None, content).id
