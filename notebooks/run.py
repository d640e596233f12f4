"""Execute the notebooks, and render them to build/pages or write their outputs back in place."""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert import HTMLExporter
from traitlets.config import Config

from routing_lib import public_sets

FOLDER = Path(__file__).parent
PAGES = FOLDER.parent / "build" / "pages"
RELATIVE_LINK = re.compile(r'(<a href=")(?!\w+:|/)([^"#]+)')
KERNEL_SETTINGS = Config(KernelManager=Config(transport_encryption="auto"))


@cache
def reason_to_skip(path: Path) -> str | None:
    """What a notebook needs and this machine lacks. The embedding model is fetched if it can be."""
    if path.stem.endswith("public_benchmarks") and not public_sets.on_disk():
        return public_sets.HOW_TO_GET
    if path.stem.endswith("from_an_inbox"):
        from routing_lib.embeddings import model_is_available

        if not model_is_available():
            return "It needs the `embeddings` extra and its model, which `make run` fetches online."
    return None


def render(notebook: nbformat.NotebookNode, name: str) -> str:
    """A page for build/pages. A link to a notebook leads to its page, and any other to its file."""

    def from_pages(link: re.Match[str]) -> str:
        path = Path(link[2])
        target = f"{path.stem}.html" if path.suffix == ".ipynb" else f"../../notebooks/{link[2]}"
        return link[1] + target

    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": name}})
    return RELATIVE_LINK.sub(from_pages, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(FOLDER.glob("*.ipynb")))
    parser.add_argument("--in-place", action="store_true")
    options = parser.parse_args()
    PAGES.mkdir(parents=True, exist_ok=True)
    for path in options.notebooks:
        notebook = nbformat.read(path, as_version=4)
        if reason := reason_to_skip(path):
            print(f"{path.name} keeps its committed outputs. {reason}")
        else:
            print(f"Running {path.name}", flush=True)
            resources = {"metadata": {"path": FOLDER}}
            client = NotebookClient(
                notebook, resources=resources, record_timing=False, config=KERNEL_SETTINGS
            )
            client.coalesce_streams = True
            try:
                client.execute()
            except CellExecutionError as error:
                sys.exit(f"{path.name} stopped at {error.ename}: {error.evalue}")
        if options.in_place:
            for cell in notebook.cells:
                cell.metadata.pop("execution", None)
            nbformat.write(notebook, path)
        if reason:
            note = f"*This notebook was not run here, and shows its committed outputs. {reason}*"
            notebook.cells.insert(1, nbformat.v4.new_markdown_cell(note))
        (PAGES / f"{path.stem}.html").write_text(render(notebook, path.stem), encoding="utf-8")


if __name__ == "__main__":
    main()
