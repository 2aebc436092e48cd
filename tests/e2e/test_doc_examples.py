import json
import re

import pytest

from tests.support.doc_examples import is_matching_line, run_code_blocks
from tests.support.processes import require_executable
from tests.support.surveys import REPOSITORY_ROOT

DOC_PAGES = [
    *sorted((REPOSITORY_ROOT / "docs" / "tutorials").glob("*.md")),
    REPOSITORY_ROOT / "docs" / "reference" / "python.md",
    REPOSITORY_ROOT / "README.md",
]


@pytest.mark.slow
@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.stem)
def test_doc_examples_print_documented_output(page, get_deployment, fast_startup_settings, tmp_path):
    url, text = get_deployment("embedded").client.base_url, page.read_text(encoding="utf-8")
    # Skip the README's set-up commands: `make serve` never exits, and .ci/check-install tests installation.
    text = re.sub(r"^(make \w+|.* -m venv .*|pip install \.)\n", "", text, flags=re.M)
    settings = {"cache_dir": fast_startup_settings["cache_dir"]} | (
        {"url": url} if "Client()" in text else {}
    )
    outputs = run_code_blocks(text, tmp_path, **settings)
    assert any(expected_output for _, expected_output in outputs)
    for actual_output, expected_output in outputs:
        for expected_line in filter(None, expected_output.splitlines()):
            assert any(
                is_matching_line(expected_line, actual_line) for actual_line in actual_output.splitlines()
            ), f"{expected_line}\nis not in\n{actual_output}"


def test_curl_example_runs_unmodified(get_deployment, tmp_path):
    require_executable("curl")
    # The example is not modified: .curlrc maps its address to the test deployment.
    port = get_deployment("embedded").port
    (tmp_path / ".curlrc").write_text(f'connect-to = "localhost:8000:127.0.0.1:{port}"\nnoproxy = "*"\n')
    page_text = (REPOSITORY_ROOT / "docs" / "reference" / "http-api.md").read_text(encoding="utf-8")
    script = re.search(r"```sh\n(.*?)```", page_text, re.S)[1]
    [(actual_output, _)] = run_code_blocks(f"```sh\nexport CURL_HOME=.\n{script}```", tmp_path)
    assert json.loads(actual_output[actual_output.index("{") :])["result"]["verdict"]["usable"]


def test_doc_links_resolve():
    for page in [*REPOSITORY_ROOT.glob("*.md"), *(REPOSITORY_ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ], (
                page,
                anchor,
            )
