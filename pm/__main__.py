import gc
import sys


def main() -> None:
    gc.disable()  # until the application is built: collecting would take a quarter of the start, and free nothing
    from pm import cli

    cli.main()


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # the working folder, where a secrets.py would stand in for the standard library's
    main()
