"""Execute the notebooks, and render them to build/pages or write their outputs back in place."""

import argparse
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from traitlets.config import Config

from routing_lib import public_sets

FOLDER = Path(__file__).parent
PAGES = FOLDER.parent / "build" / "pages"
KERNEL_SETTINGS = Config(KernelManager=Config(transport_encryption="auto"))


def reason_to_skip(path: Path) -> str | None:
    needs_data = path.stem.endswith("public_benchmarks")
    return public_sets.HOW_TO_GET if needs_data and not public_sets.on_disk() else None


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
            client.execute()
        if options.in_place:
            for cell in notebook.cells:
                cell.metadata.pop("execution", None)
            nbformat.write(notebook, path)
        page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": path.stem}})
        links_to_pages = page.replace('.ipynb"', '.html"').replace('href="../', 'href="../../')
        (PAGES / f"{path.stem}.html").write_text(links_to_pages, encoding="utf-8")


if __name__ == "__main__":
    main()
