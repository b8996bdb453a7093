"""The Flask extensions, and what every package needs of them."""
