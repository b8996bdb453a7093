"""What we know of each product, from files, from the shops and from order lines."""
