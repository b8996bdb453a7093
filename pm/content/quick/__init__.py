"""The quick way through Liquid: a template is turned into closures once. For anything unusual it gives up.

`content.sandbox` then renders the template. So every error, and the last word on every limit, is the sandbox's.
"""
