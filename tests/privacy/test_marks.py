"""Every column that can hold text is marked as secret or personal, or is listed here as holding neither."""

import pytest
from sqlalchemy import JSON, LargeBinary, String

from pm.extensions.audited import SECRET
from pm.extensions.database import Model

# The shop's own set-up, products, staff and order numbers; codes; and hashes, which outlive an erasure on purpose.
PLAIN = {
    "attachments": "content_type file_name sha256",
    "attempts": "token result diverted_to delivery unconfirmed_proofs",
    "audit_entries": "actor action kind",
    "blocks": "code name body markdown sections variants",
    "cache_versions": "name",
    "catalogue_skus": "product_id sku",
    "database_identity": "name identity sign",
    "deleted_sources": "code",
    "deleted_documents": "code",
    "deliveries": "topic store external_id outcome note queued digest number_key",
    "delivery_reports": "kind",
    "document_uploads": "file_name sha256 refusal kind sku locale doubt",
    "documents": "code title kind skus when",
    "downloads": "external_id file_name sha256",
    "emails": "rule_name trigger event_ref buyer_key status note token diverted_to lacks_documents_for delivery"
    " unconfirmed_proofs",
    "erasures": "buyer_key",
    "installation": "buyer_salt base_url",
    "job_runs": "name",
    "last_reports": "kind",
    "ledger": "external_id buyer_key",
    "loads": "file_name date_order state held_numbers",
    "mail_server": "host security username",
    "mailboxes": "code host security username folder error",
    "mailing_buyers": "order_ids decision reason",
    "mailings": "rule_name conditions document tally sample confirmed_by fingerprint agreed_fingerprint pause_reason"
    " text approved_by",
    "oauth_tokens": "granted_for",
    "order_events": "external_id type ref outcome",
    "order_lines": "id sku parent_id parent_sku catalogue_ref name price sku_key parent_sku_key"
    " product_id brand url image_url categories tags",
    "orders": "external_id number state replaces customer_group locale currency total number_key"
    " country region channel",
    "outage": "error server probe",
    "pace": "token",
    "package_heartbeats": "secret_fingerprint version platform shop_url error",
    "package_transfers": "kind token",
    "pdf_pieces": "sha256 content",
    "pdfs": "sha256 uploaded_as",
    "pictures": "code content_type sha256 upload_sha256 content",
    "polls": "purpose cursor error disabled_webhooks",
    "products": "key origin sku product_id name parent_sku brand url image_url categories tags sku_key parent_sku_key",
    "proofs": "rule_name external_id order_number number_key document document_title file_name sha256 delivery version",
    "recall_buyers": "emails reach reason reminders choice",
    "recall_days": "figure",
    "recall_events": "step value staff",
    "recall_lines": "item serial_keys",
    "recalls": "name",
    "revisions": "locale file_name sha256 version",
    "roles": "name permissions",
    "rule_changes": "before",
    "rules": "code name skus when store_ids customer_groups trigger after copy_to copy_method document_kinds hours"
    " files language document_language choices fallback_locale reply_to sender_name",
    "settings": "key value",
    "shop_stores": "name",
    "sign_in_failures": "key",
    "sign_in_providers": "name issuer client_id",
    "sources": "code name kind store_map admin_url api_url options secret_fingerprint previous_secret_fingerprint"
    " package_fingerprint",
    "stores": "code name locale currency timezone url logo logo_url colour footer"
    " background header_colour header_align font footers",
    "suppressions": "buyer_key",
    "template_versions": "saved_by texts",
    "templates": "notice subject code name body markdown sections variants",
    "tokens": "name",
    "unreadable_reports": "kind error",
    "user_sessions": "client user_agent",
    "users": "email locale timezone sso_issuer sso_subject",
    "webhook_messages": "public_id type buyer_key state",
    "webhook_tries": "result",
    "webhooks": "code url events error",
}


@pytest.mark.one_database
def test_every_text_column_is_marked_or_listed_as_plain(app):
    unmarked = {
        f"{table.name}.{column.name}"
        for table in Model.metadata.tables.values()
        for column in table.c
        if isinstance(getattr(column.type, "impl_instance", column.type), String | JSON | LargeBinary)
        if not (column.info.get("personal") or SECRET.items() <= column.info.items())
    }
    listed = {f"{table}.{name}" for table, names in PLAIN.items() for name in names.split()}
    assert unmarked == listed, "Mark a new column with pm.extensions.marks, or list it as plain"
