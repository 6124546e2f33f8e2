"""Time `update_catalog --source imdb` on a temporary site: `python -m benchmarks.imdb_update DIR`.

DIR holds IMDb's files, or those of `benchmarks.imdb_files`. They are served on 127.0.0.1.
"""

import argparse
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.sites import MEGABYTE, BenchmarkSite


def measure_updates(files_directory: Path, site: BenchmarkSite) -> None:
    handler = partial(SimpleHTTPRequestHandler, directory=str(files_directory))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.environment["MATINEE_IMDB_URL"] = f"http://127.0.0.1:{server.server_port}"
        site.environment["no_proxy"] = "127.0.0.1"
        site.run_command("load_demo")
        for label in ("First update", "Unchanged source"):
            result = site.run_command("update_catalog", "--source", "imdb")
            print(f"{label}: {result.seconds:.0f} s, {result.peak_megabytes:.0f} MB of memory")
            print(result.output, flush=True)
        server.shutdown()
    paths = (site.data_directory / "downloads").rglob("*")
    print(f"Kept on disk: {sum(path.stat().st_size for path in paths) / MEGABYTE:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files_directory", type=Path)
    files_directory = parser.parse_args().files_directory
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary_directory:
        directory = Path(temporary_directory)
        directory.chmod(0o755)  # under root, PostgreSQL runs as another user
        measure_updates(files_directory, BenchmarkSite(directory / "site"))


if __name__ == "__main__":
    main()
