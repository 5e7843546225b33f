"""The user's own command, changed to follow the audit's advice."""

import shlex

import typer

from oobforest.auditing.remedies import Remedy


def next_command(context: typer.Context, remedy: Remedy) -> str | None:
    """None if the audit advises no change."""
    added = remedy.as_options()
    if not added:
        return None
    words = ["oobforest", str(context.info_name)]
    for parameter in context.command.params:
        name, option = str(parameter.name), parameter.opts[0]
        source = context.get_parameter_source(name)
        if source is None or source.name != "COMMANDLINE":
            continue
        given = context.params[name]
        for value in given if isinstance(given, list | tuple) else [given]:
            if not option.startswith("--"):
                words.append(str(value))
            elif value is True:
                words.append(option)
            elif not (option == "--keep" and value in remedy.removed):
                words += _spelled(option, str(value))
    for option, value in added:
        words += _spelled(option, value)
    return shlex.join(words)


def _spelled(option: str, value: str) -> list[str]:
    return [f"{option}={value}"] if value.startswith("-") else [option, value]
