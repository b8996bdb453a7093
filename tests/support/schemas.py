def fields_of(model):
    """Yields the path of each field of a Pydantic model, and again with each value if it takes only certain ones."""
    root = model.model_json_schema()

    def below(schema, path):
        if "$ref" in schema:
            schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
        yield from (f"{path} {value}" for value in schema.get("enum", [schema["const"]] if "const" in schema else ()))
        for inner in filter(None, [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")]):
            yield from below(inner, path)
        for name, inner in schema.get("properties", {}).items():
            yield (inner_path := f"{path}.{name}".lstrip("."))
            yield from below(inner, inner_path)

    return below(root, "")
