"""Our packages for Magento and WooCommerce, as this side sees them. Their own code is in `integrations/`."""
