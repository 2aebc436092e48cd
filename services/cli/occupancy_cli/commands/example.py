"""The `occupancy example` command."""

from pathlib import Path
from typing import Annotated

import typer

from occupancy_cli.output import handle_command_errors
from occupancy_models.examples import EXAMPLE_DATASETS


def write_example(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(EXAMPLE_DATASETS)}.")] = next(
        iter(EXAMPLE_DATASETS)
    ),
) -> None:
    """Write a simulated example survey to a directory of the same name."""
    if name not in EXAMPLE_DATASETS:
        raise typer.BadParameter(f"The examples are {', '.join(EXAMPLE_DATASETS)}.", param_hint="NAME")
    example_dataset = EXAMPLE_DATASETS[name]
    output_directory = Path(name)
    files = {
        role: (output_directory / f"{role}.csv", content) for role, content in example_dataset.tables.items()
    }
    with handle_command_errors(as_json=False):
        for path, content in files.values():
            if path.exists() and path.read_bytes() != content:
                raise FileExistsError(
                    f"{path} exists and differs from the example. Run the command in another directory."
                )
        output_directory.mkdir(exist_ok=True)
        for path, content in files.values():
            path.write_bytes(content)
    options = {role: path for role, (path, _) in reversed(files.items())} | example_dataset.layout
    typer.echo(f"{example_dataset.summary} Try:\n\noccupancy fit", nl=False)
    typer.echo("".join(f" --{option} {value}" for option, value in options.items()))
