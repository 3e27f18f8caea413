"""Fetching, with a small file of our own in place of the real ones, and a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from parasim.errors import InputError, ParaSimError
from parasim.study.config import hlo_examples
from parasim.study.config.hlo_examples import Example, fetch
from parasim.study.config.workload_kinds import parse_workloads

CONTENT = b"HloModule small\n"
EXAMPLE = Example("jax/small.txt", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def server(folder, monkeypatch):
    """Answers with `content`, and notes the paths in `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            self.send_response(200 if served.content else 404)
            self.end_headers()
            self.wfile.write(served.content)

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content, served.asked, served.url = CONTENT, [], f"http://127.0.0.1:{served.server_port}/top/"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def test_a_download_is_kept(server):
    fetch(EXAMPLE, server.url, None)
    assert server.asked == ["/top/jax/small.txt"]
    assert EXAMPLE.local.read_bytes() == CONTENT


@pytest.mark.parametrize("content", [CONTENT[:-1], CONTENT + b"x", CONTENT.upper()])
def test_a_wrong_download_leaves_no_file(server, folder, content):
    server.content = content
    with pytest.raises(InputError, match=f"SHA-256 is .*, not {EXAMPLE.sha256}"):
        fetch(EXAMPLE, server.url, None)
    assert not list(folder.iterdir())


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(server):
    server.content = b""
    with pytest.raises(
        ParaSimError, match=f"(?s)404.*hlo_examples_dir=.*{hlo_examples.COMMIT}/jax/small.txt"
    ):
        fetch(EXAMPLE, server.url, None)


@pytest.mark.parametrize("place", ["jax/small.txt", "small.txt"])
def test_a_folder_spares_the_download_but_not_the_check(server, folder, place):
    with pytest.raises(InputError, match="hlo_examples_dir: mine is not a folder"):
        fetch(EXAMPLE, server.url, "mine")
    (folder / "mine/jax").mkdir(parents=True)
    with pytest.raises(InputError, match=r"mine lacks jax/small\.txt"):
        fetch(EXAMPLE, server.url, "mine")
    (folder / "mine" / place).write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(EXAMPLE, server.url, "mine")
    (folder / "mine" / place).write_bytes(CONTENT)
    fetch(EXAMPLE, server.url, "mine")
    assert (EXAMPLE.local.read_bytes(), server.asked) == (CONTENT, [])


def test_the_hashes_are_those_of_the_files(test_data):
    for example in hlo_examples.examples().values():
        content = (test_data / "hlo-examples" / example.path).read_bytes()
        assert (len(content), hashlib.sha256(content).hexdigest()) == (example.size_bytes, example.sha256)


def test_a_misspelt_example_gets_a_suggestion():
    with pytest.raises(InputError, match=r"Did you mean 'hlo_after_optimizations_mnist_8_gpus\.txt'"):
        hlo_examples.named_by("hlo-examples:hlo_after_optimisations_mnist_8_gpus.txt")


def test_an_example_is_planned_before_it_is_there_and_refused_once_edited(folder):
    (workload,) = parse_workloads("hlo-examples:hlo_after_optimizations_mnist_8_gpus.txt")
    (path,) = workload.files()
    assert workload.fingerprint() == [hlo_examples.named_by(workload.path).sha256]
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    with pytest.raises(InputError, match="fetches it again"):
        workload.build(8, None, None)
