"""The command's entry point. Subcommand modules import the library only once they run."""

import inspect
import io
import os
import sys
import warnings
from importlib import import_module

import typer

import howhard
from howhard.cli.output import FAILED, WRONG_USAGE, say
from howhard.cli.table_options import with_shared_options
from howhard.core.errors import HowhardError, UsageError

# Each is a module here that holds a function, or a group of subcommands, of the same name.
COMMANDS = (
    *("demo", "score", "view", "evaluate", "train", "analyze", "study"),
    *("select", "embed", "slice", "route", "localize", "self-train", "reproduce"),
)
_NEED_NO_COMMAND = {"-h", "--help", "--version"}
_READ_NO_TEXT = {"demo", "serve", "status", "export"}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"howhard {howhard.__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Print the version."),
) -> None:
    """How hard is an image for a person to search? Measure it, predict it, and put it to work."""


def _build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"howhard.cli.{identifier}"), identifier)
        if set(arguments) <= _NEED_NO_COMMAND:
            # Building every command's options would take a fifth of the time.
            summary = command.info.help if isinstance(command, typer.Typer) else inspect.getdoc(command)
            app.command(name, help=summary)(lambda: None)
        elif isinstance(command, typer.Typer):
            for part in command.registered_commands:
                if part.callback:
                    part.callback = with_shared_options(
                        inspect.unwrap(part.callback),
                        reads_text=(part.name or part.callback.__name__) not in _READ_NO_TEXT,
                    )
            app.add_typer(command, name=name)
        else:
            app.command(name)(with_shared_options(command, reads_text=name not in _READ_NO_TEXT))
    return app


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            stream.reconfigure(errors="backslashreplace")  # Redirected on Windows, it cannot hold a τ.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's limit. Ours is `--max-pixels`.
    if arguments is None:
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Typer's Pydantic would search every installed package.
    try:
        # Given no list, Typer reads the process's own, and expands `*.jpg` on Windows, whose shells do not.
        _build_app(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="howhard")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FAILED)
    except (HowhardError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)
