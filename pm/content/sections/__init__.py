"""A body made of sections. It is compiled into HTML with Liquid when it is saved, and then renders as any other."""
