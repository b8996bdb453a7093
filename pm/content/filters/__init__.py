"""The filters that we add to the library's, or replace so that they give what Shopify's Liquid gives."""
