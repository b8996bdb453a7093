"""What we ask Shopify. A query may cost 1,000 points, so nested lists start short and are paged apart."""

VERSION = "2026-10"

_PAGE = "pageInfo { hasNextPage endCursor }"
_MONEY = "{ shopMoney { amount } presentmentMoney { amount } }"
_ADDRESS = "{ firstName lastName company address1 address2 zip city provinceCode countryCodeV2 phone }"
_LINES = f"""{{ {_PAGE} nodes {{
  id sku name vendor quantity currentQuantity customAttributes {{ key value }} originalUnitPriceSet {_MONEY}
  lineItemGroup {{ id variantSku }} product {{ legacyResourceId }}
}} }}"""
_SHIPPED_LINES = f"{{ {_PAGE} nodes {{ quantity lineItem {{ id }} }} }}"
_FULFILMENT = "legacyResourceId status createdAt updatedAt trackingInfo { company number url }"
_ORDER = f"""{{
  legacyResourceId name email phone customerLocale customerAcceptsMarketing sourceName
  currencyCode presentmentCurrencyCode createdAt processedAt updatedAt cancelledAt displayFinancialStatus
  billingAddress {_ADDRESS} shippingAddress {_ADDRESS} customAttributes {{ key value }}
  totalPriceSet {_MONEY} totalRefundedSet {_MONEY} transactions(first: 50) {{ kind status processedAt }}
  lineItems(first: 25) {_LINES}
  fulfillmentsCount {{ count }}
  fulfillments(first: 5) {{ {_FULFILMENT} fulfillmentLineItems(first: 25) {_SHIPPED_LINES} }}
}}"""
_VARIANTS = f"{{ {_PAGE} nodes {{ sku title }} }}"
_COLLECTIONS = f"{{ {_PAGE} nodes {{ title }} }}"
_PRODUCT = f"""{{
  legacyResourceId updatedAt title vendor productType tags onlineStoreUrl category {{ fullName }}
  featuredMedia {{ preview {{ image {{ url }} }} }}
  variants(first: 25) {_VARIANTS} collections(first: 10) {_COLLECTIONS}
}}"""


def _changed(field: str, node: str) -> str:
    return f"""query Changed($first: Int!, $filter: String, $after: String) {{
      shop {{ myshopifyDomain }}
      {field}(first: $first, after: $after, sortKey: UPDATED_AT, query: $filter) {{ {_PAGE} nodes {node} }}
    }}"""


def _more(owner: str, field: str, page: str) -> str:
    arguments = "first: 100, after: $after"
    return f"query More($id: ID!, $after: String) {{ {owner}(id: $id) {{ {field}({arguments}) {page} }} }}"


ORDERS = _changed("orders", _ORDER)
ORDER_IDS = _changed("orders", "{ legacyResourceId updatedAt }")
ORDER = f"query One($id: ID!) {{ shop {{ myshopifyDomain }} order(id: $id) {_ORDER} }}"
LATEST_BUYER = "query Latest { orders(first: 1, reverse: true) { nodes { email } } }"
MORE_LINES = _more("order", "lineItems", _LINES)
ALL_FULFILMENTS = f"query Fulfilments($id: ID!) {{ order(id: $id) {{ fulfillments(first: 250) {{ {_FULFILMENT} }} }} }}"
MORE_SHIPPED_LINES = _more("fulfillment", "fulfillmentLineItems", _SHIPPED_LINES)
PRODUCTS = _changed("products", _PRODUCT)
MORE_VARIANTS = _more("product", "variants", _VARIANTS)
MORE_COLLECTIONS = _more("product", "collections", _COLLECTIONS)
