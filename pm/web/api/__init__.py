"""Routes for shops and monitors. They use no cookies."""
