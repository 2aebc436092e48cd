"""The `occupancy keys` commands."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occupancy_cli.bootstrap import DataDirectoryOption, load_configuration

if TYPE_CHECKING:
    from occupancy_core.database.connection import Database

app = typer.Typer(
    help="Create, list and revoke API keys. Once a key exists, every request requires one.",
    no_args_is_help=True,
)


@app.command("create")
def create_key(
    project: Annotated[
        str,
        typer.Argument(
            help="The project that the key can access. Data stored without a key belong to `default`."
        ),
    ],
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow only GET requests.")] = False,
    label: Annotated[str, typer.Option(help="Description of the key's user or application.")] = "",
    data_dir: DataDirectoryOption = None,
) -> None:
    """Create and print an API key. It cannot be displayed again."""
    from occupancy_core.auth.api_keys import Principal, issue_api_key
    from occupancy_core.auth.projects import NAME_PATTERN

    if not re.fullmatch(NAME_PATTERN, project):
        raise typer.BadParameter(
            "Use up to 64 letters, digits, dots, dashes and underscores.", param_hint="PROJECT"
        )
    if len(label) > 200 or not label.isprintable():
        raise typer.BadParameter("Use up to 200 printable characters.", param_hint="--label")
    with _open_database(data_dir) as database:
        key_id, key = issue_api_key(database, Principal(project, read_only), label)
    typer.echo(
        f"Created key {key_id} for the project {project}, in {database}. It will not be shown again.",
        err=True,
    )
    typer.echo(key)


@app.command("list")
def list_keys(data_dir: DataDirectoryOption = None) -> None:
    """Show each key's id, project, access, date and label."""
    from occupancy_core.auth.api_keys import list_api_keys

    with _open_database(data_dir) as database:
        rows = list_api_keys(database)
    project_width = max((len(row.project) for row in rows), default=0)
    for row in rows:
        access = "revoked" if row.revoked_at else "read-only" if row.read_only else "read-write"
        line = f"{row.id}  {row.project:{project_width}}  {access:10}  {row.created_at:%Y-%m-%d}  {row.label}"
        typer.echo(line.rstrip())


@app.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(help="The key id, as shown by `list`.")],
    data_dir: DataDirectoryOption = None,
) -> None:
    """Revoke an API key. The project's data and schedules are kept."""
    from occupancy_core.auth.api_keys import revoke_api_key

    with _open_database(data_dir) as database:
        revoke_api_key(database, key_id)
    typer.echo(f"Revoked key {key_id}.")


@contextmanager
def _open_database(data_dir: Path | None) -> Iterator[Database]:
    from occupancy_core.database.migrator import require_current_schema, upgrade_schema

    with load_configuration(data_dir) as (_, database):
        # Migrate an empty SQLite file, so that a key can be created before the first server start.
        if database.sqlite_file and not database.sqlite_file.stat().st_size:
            upgrade_schema(database)
        require_current_schema(database)
        yield database
