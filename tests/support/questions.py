def answer(client, question, **changes):
    """Submits the form of a page that asks."""
    fields = {}
    for field in question.html.css("main form input"):
        fields.setdefault(field.attrs["name"], []).append(field.attrs["value"] or "")
    return client.submit(question.request.full_path, **fields | changes)
