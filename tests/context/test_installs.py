"""Libraries are told from the application by where they are installed, whatever their names."""

import runpy
import sys
import sysconfig
import threading
from functools import partial
from pathlib import Path

import fastapi
import openai
import pytest
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient

import whystop
from whystop.context import callsite, installs

CALLS = "def call(function, *rest):\n    return function(*rest)\n"


def install(folder, package, distribution=None, requires=()):
    """Lays a package out as an installer does, and gives its one function."""
    file = folder / package / "__init__.py"
    file.parent.mkdir(parents=True)
    file.write_text(CALLS)
    if distribution:
        record = folder / f"{distribution}-1.0.dist-info"
        record.mkdir()
        requirements = "".join(f"Requires-Dist: {each}\n" for each in requires)
        (record / "METADATA").write_text(f"Metadata-Version: 2.4\nName: {distribution}\n{requirements}\n")
        (record / "RECORD").write_text(f"{package}/__init__.py,,\n")
    return runpy.run_path(str(file), run_name=package)["call"]


@pytest.fixture
def package_of_site(server):
    """Calls each function through the one before it, and gives the call site's folder."""
    create = partial(
        openai.OpenAI(base_url=server.url, api_key="key").chat.completions.create, model="m", messages=[]
    )

    def call(*functions, alone=False):
        endings = []
        remove = whystop.on_ending(endings.append)
        thread = threading.Thread(target=functions[0], args=(*functions[1:], create))
        if alone:
            thread.start()
            thread.join()
        else:
            thread.run()
        remove()
        return endings[0].call_site and Path(endings[0].call_site).parent.name

    return call


def test_an_installed_library_is_passed_over_whatever_its_name(tmp_path, package_of_site):
    library = install(tmp_path / "site-packages", "unheard_of", "unheard_of")
    assert package_of_site(install(tmp_path / "src", "shop"), library) == "shop"


def test_an_application_may_have_a_librarys_name(tmp_path, package_of_site):
    assert package_of_site(install(tmp_path, "agents")) == "agents"


def test_an_installed_application_is_the_one_that_nothing_requires(tmp_path, package_of_site):
    folder = tmp_path / "site-packages"
    server = install(folder, "server", "server")
    shop = install(folder, "shop", "shop", ["Some.Framework[fast]>=1"])
    framework = install(folder, "framework", "some_framework")
    assert package_of_site(server, shop, framework, alone=True) == "shop"
    assert package_of_site(framework, alone=True) is None


def test_a_route_is_preferred_to_a_library_that_nothing_requires(tmp_path, server, whystop_endings):
    library = install(tmp_path / "site-packages", "streamer", "streamer")
    client = openai.OpenAI(base_url=server.url, api_key="key")
    create = partial(client.chat.completions.create, model="m", messages=[])
    application = fastapi.FastAPI()

    @application.get("/")
    def route():
        return StreamingResponse(map(str, map(library, [create])))

    TestClient(application).get("/")
    assert whystop_endings[0].call_site.startswith(__file__)


def test_the_setting_names_an_installed_application(tmp_path, package_of_site, monkeypatch):
    monkeypatch.setenv("WHYSTOP_APPLICATION", "other, shop")
    assert package_of_site(install(tmp_path / "site-packages", "shop", "shop")) == "shop"


def test_libraries_installed_beside_the_application(tmp_path, package_of_site):
    library = install(tmp_path, "vendored", "vendored")
    assert package_of_site(install(tmp_path, "shop"), library) == "shop"


def test_generated_code_is_judged_by_its_module(package_of_site):
    names = {"__name__": "a_library"}
    exec(CALLS, names)
    assert package_of_site(names["call"]) == "context"
    names["__name__"] = "__main__"
    assert names["call"](callsite.find).path == "<string>"


def test_a_launcher_is_no_application(package_of_site):
    names = {"__name__": "__main__", "__file__": str(Path(sys.executable).with_name("uvicorn"))}
    exec(compile(CALLS, names["__file__"], "exec"), names)
    assert package_of_site(names["call"], alone=True) is None


def test_a_launcher_that_is_started_through_a_link_is_not_the_application(tmp_path):
    link = tmp_path / "pytest"
    link.symlink_to(Path(sysconfig.get_path("scripts"), "pytest"))
    assert installs.owner({"__name__": "__main__", "__file__": str(link)}) is installs.Owner.LIBRARY
