"""What became of an email after the mail server took it. `feedback` reads the reports, and this applies them."""
