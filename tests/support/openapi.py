"""Generate openapi.yaml from the application: `make openapi`."""

from pathlib import Path

import yaml

from occupancy_api.app import Application

OPENAPI_PATH = Path(__file__).parents[2] / "openapi.yaml"


class _NoAliasDumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def generate_openapi_yaml():
    text = yaml.dump(
        Application().openapi(), Dumper=_NoAliasDumper, sort_keys=False, allow_unicode=True, width=110
    )
    return f"# Generated from the app by `make openapi`.\n{text}"


if __name__ == "__main__":
    OPENAPI_PATH.write_text(generate_openapi_yaml(), encoding="utf-8")
