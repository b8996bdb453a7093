import gc


def main() -> None:
    gc.disable()  # until the application stands: collecting would take a quarter of the start, and free nothing
    from pm import cli

    cli.main()


if __name__ == "__main__":
    main()
