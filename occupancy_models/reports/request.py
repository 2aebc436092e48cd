"""The analysis request that renders a report."""

from typing import ClassVar

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, AnalysisRequest, ExecutionContext
from occupancy_models.analyses.output import AnalysisOutput

REPORT_FILENAME = "report.html"


class ReportRequest(AnalysisRequest):
    kind: ClassVar[str] = "report"

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        def run_report(execution_context: ExecutionContext) -> AnalysisOutput:
            # Imported lazily, because Matplotlib would add a second to the service's start-up time.
            from occupancy_models.reports.renderer import render_report

            page, figures = render_report(inputs, execution_context)
            return AnalysisOutput(
                {}, files={REPORT_FILENAME: page} | {f"{name}.svg": svg for name, svg in figures.items()}
            )

        return run_report
