"""Execute the notebooks, all or those named. The files change only with --save.

Each runs in a scratch folder beside a copy of examples/, so what it writes is thrown away.
"""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from interlock.tables.writing.destination import scratch_folder
from nbclient import NotebookClient

FOLDER = Path(__file__).parent
CELL_SECONDS = 900


def execute(path):
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as scratch:
        shutil.copytree(FOLDER.parent / "examples", Path(scratch, "examples"))
        (place := Path(scratch, FOLDER.name)).mkdir()
        client = NotebookClient(
            notebook,
            timeout=CELL_SECONDS,
            record_timing=False,
            coalesce_streams=True,
            resources={"metadata": {"path": place}},
        )
        return client.execute()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(FOLDER.glob("*.ipynb")))
    parser.add_argument("--save", action="store_true", help="store the new outputs")
    arguments = parser.parse_args()
    for path in arguments.notebooks:
        start, executed = time.monotonic(), execute(path)
        print(f"{path.name}: {time.monotonic() - start:.0f} s", flush=True)
        if arguments.save:
            with scratch_folder(path) as scratch:
                nbformat.write(executed, scratch / path.name)
                (scratch / path.name).replace(path)
