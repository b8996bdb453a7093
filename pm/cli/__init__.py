"""Commands."""


def main() -> None:
    pass
