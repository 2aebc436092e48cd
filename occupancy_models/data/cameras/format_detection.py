"""Detection of the camera-trap format from the columns of the deployments table."""

from collections.abc import Mapping

from occupancy_models.data.cameras import camtrap_dp, wildlife_insights
from occupancy_models.data.cameras.camera_data import CameraTrapData
from occupancy_models.data.cameras.camtrapr import read_camtrapr
from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_table import RawTable


def read_camera_data(
    deployments: RawTable, records: list[RawTable], taxon_ranks: Mapping[str, str], layout: Layout
) -> CameraTrapData:
    """Read Camtrap DP or Wildlife Insights tables if their columns are present, otherwise camtrapR."""
    if deployments.find_column(camtrap_dp.DEPLOYMENT_ID_COLUMN):
        return camtrap_dp.read_camtrap_dp(deployments, records, taxon_ranks, layout)
    if deployments.find_column(wildlife_insights.DEPLOYMENT_ID_COLUMN) and deployments.find_column(
        "placename"
    ):
        return wildlife_insights.read_wildlife_insights(deployments, records, layout)
    return read_camtrapr(deployments, records, layout)
