"""Deleting or switching off what waiting emails depend on."""

from flask_babel import gettext as _
from sqlalchemy import select

from pm.content.models import Block, Template
from pm.documents.pdfs import discard_pdfs
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.cancel import cancel_many
from pm.outbox.models import Email
from pm.rules.models import Rule
from pm.stores.models import DEFAULT_STORE, Source, Store


def delete_rule(rule: Rule) -> int:
    """Gives the number of emails that were cancelled with it."""
    hashes = [attachment.sha256 for attachment in rule.attachments]
    db.session.delete(rule)
    db.session.flush()
    discard_pdfs(hashes)
    return cancel_many(Email.rule_id == rule.id, reasons.RULE_DELETED)


def delete_content(content: Template | Block) -> None:
    """The rules that used it keep their action, and their emails fail with that reason."""
    field = "template_id" if isinstance(content, Template) else "block_id"
    for rule in db.session.scalars(select(Rule).filter_by(**{field: content.id})).all():
        setattr(rule, field, None)
    db.session.flush()
    db.session.delete(content)
    db.session.flush()


def delete_store(store: Store) -> int:
    """Gives the number of emails that were cancelled with it. Its orders and its log stay."""
    if store.code == DEFAULT_STORE:
        raise UserError(_("The default store cannot be deleted. You can rename it."))
    sources = db.session.scalars(select(Source)).all()
    if users := [source.name for source in sources if source.store_id == store.id]:
        raise UserError(_("Give these sources another store first: %(names)s.", names=", ".join(users)))
    for source in sources:
        source.store_map = {name: mapped for name, mapped in source.store_map.items() if mapped != store.id}
    for rule in db.session.scalars(select(Rule)).all():
        if store.id in rule.store_ids:
            rule.store_ids = [store_id for store_id in rule.store_ids if store_id != store.id]
            rule.active = rule.active and bool(rule.store_ids)  # an empty scope would mean every store
    for model in (Template, Block):
        for content in db.session.scalars(select(model)).all():
            content.variants = [variant for variant in content.variants if variant.get("store_id") != store.id]
    db.session.delete(store)
    db.session.flush()
    return cancel_many(Email.store_id == store.id, reasons.STORE_DELETED)
