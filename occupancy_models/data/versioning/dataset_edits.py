"""Edits to a dataset's tables. The edited tables are imported like an upload."""

from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from occupancy_models.data.csv_escaping import serialise_csv
from occupancy_models.data.layout import Layout, Name
from occupancy_models.data.loader import import_survey
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.raw_tables import RawTables
from occupancy_models.data.survey import Survey
from occupancy_models.data.table_roles import get_matrix_covariate
from occupancy_models.data.tidy_export import TidyTables
from occupancy_models.data.versioning.table_edits import TableEditor, TableEdits, find_natural_key
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name
from occupancy_models.limits import Limits


class DatasetEdits(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tables: dict[Name, TableEdits] = Field(min_length=1, description="The edits for each table role.")
    layout: Layout = Field(
        default_factory=Layout, description="Fields that override those of the dataset's layout."
    )

    def apply_edits(
        self, raw_tables: RawTables | None, survey: Survey, limits: Limits
    ) -> tuple[RawTables, Survey]:
        """Return the edited raw tables and the survey imported from them.

        `raw_tables` is None for a dataset that was not uploaded; its tidy export is edited instead.
        """
        if raw_tables is None:
            tidy_tables = TidyTables.from_survey(survey)
            raw_tables = RawTables.from_upload(
                {role: serialise_csv(table) for role, table in tidy_tables.tables.items()},
                tidy_tables.layout,
                limits,
            )
        tables, notes = dict(raw_tables.tables), []
        for role, edits in self.tables.items():
            table_key = (
                raw_tables.camera_record_files[0]
                if role == "detections" and len(raw_tables.camera_record_files) == 1
                else role
            )
            if table_key not in tables:
                message = "The dataset has no table with this role."
                raise InputError(
                    ErrorDetail(
                        field="tables", value=role, message=message, advice=suggest_name(role, list(tables))
                    )
                )
            if (
                edits.delete
                and len(tables) > 1
                and _is_joined_by_order(tables[table_key], raw_tables.layout, survey)
            ):
                message = (
                    "The tables have no site ids and are joined by order; a deletion would misalign them."
                )
                raise InputError(
                    ErrorDetail(
                        field=f"tables.{role}.delete",
                        message=message,
                        advice="Upload the tables with site ids.",
                    )
                )
            tables[table_key] = TableEditor(
                tables[table_key], edits, raw_tables.layout, f"tables.{role}"
            ).apply_edits(limits)
            notes.append(
                f"{role}: added {len(edits.add)}, "
                f"corrected {len(edits.correct)} and deleted {len(edits.delete)} by id."
            )
        raw_tables = replace(
            raw_tables, tables=tables, layout=raw_tables.layout.merge_overrides(self.layout), notes=notes
        )
        edited_survey = import_survey(raw_tables, limits)
        if survey.observations.detection_response.may_be_clipped:
            # `raw_tables` may be the tidy export of clipped responses, made for this or an earlier edit.
            edited_survey = replace(edited_survey, observations=edited_survey.observations.mark_clipped())
        _validate_types_unchanged(survey, edited_survey, raw_tables.layout)
        self._validate_seasons_unchanged(survey, edited_survey, raw_tables.layout)
        new_covariates = [
            name
            for edits in self.tables.values()
            for name in edits.new_columns
            if edited_survey.has_variable(name)
        ]
        note = (
            f"These new columns are covariates: {format_list(new_covariates)}. "
            "To add a species, also list its column in layout.responses."
        )
        return raw_tables, replace(
            edited_survey, notes=(*edited_survey.notes, note)
        ) if new_covariates else edited_survey

    def _validate_seasons_unchanged(self, before: Survey, after: Survey, layout: Layout) -> None:
        """Reject new occasion columns that move existing visits: seasons divide the columns evenly."""
        adds_occasions = any(
            edits.new_columns
            for role, edits in self.tables.items()
            if role == "histories" or get_matrix_covariate(role)
        )
        overridden_keys = {"seasons", "occasions_per_season"} & self.layout.model_fields_set
        if (
            adds_occasions
            and not overridden_keys
            and len(layout.seasons or ()) > 1
            and after.visit.values.max() != before.visit.values.max()
        ):
            message = "The new columns would move earlier occasions into other seasons."
            advice = "Send layout.seasons with any new season, or layout.occasions_per_season."
            raise InputError(ErrorDetail(field="layout.seasons", message=message, advice=advice))


def _is_joined_by_order(table: RawTable, layout: Layout, survey: Survey) -> bool:
    has_sequential_ids = survey.sites == tuple(str(index + 1) for index in range(len(survey.sites)))
    return has_sequential_ids and len(table) == len(survey.sites) and not find_natural_key(table, layout)


def _validate_types_unchanged(before: Survey, after: Survey, layout: Layout) -> None:
    """Reject edits that make a numeric covariate text: one typo would affect all later versions."""
    numeric_names = (covariate.name for covariate in before.covariates if covariate.type == "number")
    protected_names = {
        name
        for name in numeric_names
        if name not in layout.types and not before.get_variable(name).is_missing.all()
    }
    raise_if_errors(
        ErrorDetail(
            column=covariate.name,
            message=" ".join(
                [
                    "The edits would change this column from numeric to text.",
                    *(note for note in after.notes if f": {covariate.name} is " in note),
                ]
            ),
            advice="Correct the value. If the column should be text, declare it in layout.types.",
        )
        for covariate in after.covariates
        if covariate.type == "text" and covariate.name in protected_names
    )
