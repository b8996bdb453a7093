"""The buyer's name, postal address and phone number, from the columns of their order."""

from collections.abc import Mapping
from typing import Any

from pm.orders.postal import PostalAddress, letter_lines

_FIVE_DIGIT_POSTCODES = ("DE", "ES", "FI", "FR", "IT", "US")


def customer_of(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the fields of a `Customer`."""
    recipient = facts.get("recipient_name") or _words(facts, "recipient_first_name", "recipient_last_name")
    first_name, _, last_name = facts.get("buyer_name", recipient).rpartition(" ")
    name = {
        "first_name": facts.get("first_name", first_name or last_name),
        "last_name": facts.get("last_name", first_name and last_name),
    }
    buyer = " ".join(name.values()).strip()
    shipping, billing = _address(facts, "", recipient or buyer), _address(facts, "billing_", buyer)
    return name | {
        "email": facts.get("email", ""),
        "phone": facts.get("billing_phone", facts.get("phone")),
        "address": letter_lines(shipping, billing)
        or _in_one_cell(shipping, facts.get("street", ""))
        or _in_one_cell(billing, facts.get("billing_street", "")),
    }


def _address(facts: Mapping[str, Any], prefix: str, name: str) -> PostalAddress:
    country = facts.get(f"{prefix}country") or facts.get("country", facts.get("billing_country"))
    postcode = facts.get(f"{prefix}postcode", "")
    if country in _FIVE_DIGIT_POSTCODES and postcode.isdecimal():
        postcode = postcode.zfill(5)  # a spreadsheet drops the zero of 01067
    street = _words(facts, f"{prefix}street", f"{prefix}house_number")
    return PostalAddress(
        name=[name],
        company=facts.get(f"{prefix}company"),
        street=[*street.splitlines(), *facts.get(f"{prefix}street2", "").splitlines()],
        postcode=postcode,
        city=facts.get(f"{prefix}city"),
        region=facts.get(f"{prefix}region"),
        country=country,
    )


def _in_one_cell(address: PostalAddress, street: str) -> list[str]:
    """A street without a town is half an address, unless its cell has several lines or parts."""
    lines = [part.strip() for part in street.split("\n" if "\n" in street else ",")]
    return address._replace(street=lines).lines() if len(lines) > 1 else []


def _words(facts: Mapping[str, Any], *names: str) -> str:
    return " ".join(facts[name] for name in names if name in facts)
