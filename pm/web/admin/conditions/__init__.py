"""The builder of conditions, which the forms of rules and documents share."""
