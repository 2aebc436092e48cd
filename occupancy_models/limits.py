"""Size limits, checked so that oversized input is rejected before it consumes time or memory."""

from pydantic import BaseModel, Field

from occupancy_models.errors import ErrorDetail, InputError


class Limits(BaseModel):
    """Input size limits. Each field is also a service setting, such as OCCUPANCY_MAX_ROWS."""

    max_rows: int = Field(5_000_000, gt=0, description="rows in a table, or visits in a dataset")
    max_columns: int = Field(20_000, gt=0, description="columns in a table")
    max_cells: int = Field(200_000_000, gt=0, description="cells in a table")
    max_unzipped_bytes: int = Field(2**30, gt=0, description="bytes read from a zip or a workbook")
    max_workbook_memory_mb: int = Field(1500, gt=0, description="megabytes to open a workbook")
    max_coefficients: int = Field(200, gt=0, description="coefficients in a formula")
    max_design_cells: int = Field(100_000_000, gt=0, description="rows times coefficients in a formula")
    max_seasons: int = Field(500, gt=0, description="seasons from the first to the last of a calendar")
    max_species: int = Field(5000, gt=0, description="species in a fit")
    max_model_cells: int = Field(100_000_000, gt=0, description="species times visits, or times states")
    max_waves: int = Field(5000, ge=50, description="basis functions in a spatial field")
    max_mle_coupling: int = Field(600, gt=0, description="random effects integrated out jointly")
    max_draw_values: int = Field(100_000_000, gt=0, description="chains times draws times parameters")
    max_result_rows: int = Field(10_000_000, gt=0, description="rows in an analysis's table")

    def check_limit(self, limit_name: str, value: int, subject: str) -> None:
        """Raise InputError if `value` exceeds the field `limit_name`. `subject` starts the message."""
        if value > getattr(self, limit_name):
            raise self.build_limit_error(limit_name, subject)

    def build_limit_error(self, limit_name: str, subject: str) -> InputError:
        description = Limits.model_fields[limit_name].description
        return InputError(
            ErrorDetail(
                message=f"{subject} exceeds the limit of {getattr(self, limit_name):,} {description}.",
                advice=f"Reduce its size, or increase OCCUPANCY_{limit_name.upper()}.",
            )
        )

    def check_table_size(self, role: str, row_count: int, column_count: int) -> None:
        for limit_name, value in (
            ("max_columns", column_count),
            ("max_rows", row_count),
            ("max_cells", row_count * column_count),
        ):
            self.check_limit(limit_name, value, f"The {role} table")
