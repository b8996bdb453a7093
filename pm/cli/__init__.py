"""The `pm` command. Each of its commands is imported only when it is run, so that it starts quickly."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

import click
from sqlalchemy.exc import DBAPIError

from pm.cli._application import application
from pm.errors import UserError

# Each names a module here, and the function in it. `import_` is `pm import`.
COMMANDS = (
    "backtest",
    "config",
    "copy_database",
    "doctor",
    "explain",
    "export",
    "import_",
    "log",
    "mailing",
    "migrate",
    "orders",
    "products",
    "proof",
    "prune",
    "resume",
    "scheduler",
    "send",
    "serials",
    "source",
    "suppressions",
    "token",
    "up",
    "user",
    "web",
    "worker",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name.rstrip("_").replace("_", "-") for name in COMMANDS]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.commands and name in self.list_commands(ctx):
            attribute = COMMANDS[self.list_commands(ctx).index(name)]
            module = import_module(f"pm.cli.{attribute}")
            command = getattr(module, attribute)
            if not getattr(module, "MAKES_ITS_OWN_APPLICATION", False):
                for leaf in getattr(command, "commands", {name: command}).values():
                    leaf.callback = _in_application(leaf.callback)
            self.add_command(command, name)
        return self.commands.get(name)

    def invoke(self, ctx: click.Context) -> Any:
        """An error that the user can fix gets one line, never a traceback."""
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            advice = "Check that the database is running and may be used, and DATABASE_URL or PM_DATA_DIR"
            raise click.ClickException(f"{advice}: {cause}") from None
        except BrokenPipeError:
            raise  # click ends quietly, as `pm log | head` should
        except OSError as error:
            raise click.ClickException(f"Cannot use {error.filename or 'a file'}: {error.strerror}.") from None


def _in_application(callback: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(callback)
    def run(*args: Any, **kwargs: Any) -> Any:
        with application():
            return callback(*args, **kwargs)

    return run


@click.group("pm", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="product-messaging", message="%(version)s")
def main() -> None:
    """Product Messaging gives each buyer the message that belongs to the product they bought."""
