"""The installed tree, the packages, and the ways in which other projects get libopagent."""

import os
import re
import shlex
import shutil

import pytest

from machine import BUILD, SOURCE
from needs import require_program
from record_support import SPINNER_LEAF, samples_matching, whole_spinner_stacks
from workspace import Workspace

BEYOND_LIBOPAGENT = ["bin/jitagent", "lib/libjitagent.so", "lib/libjitagent_clr.so", "share/man/man1/jitagent.1",
                     "share/bash-completion/completions/jitagent"]
INSTALLED = [*BEYOND_LIBOPAGENT, "lib/libopagent.so", "lib/libopagent.so.1", "lib/libopagent.a", "include/libopagent.h",
             "include/opagent.h", "lib/pkgconfig/opagent.pc", "lib/cmake/jitagent/jitagentConfig.cmake",
             "share/doc/jitagent/docs/building.md"]
# No optimisation, to build quickly.
CONFIGURE = ["cmake", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", "-B", "out"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    ws = Workspace(tmp_path_factory.mktemp("install"))
    ws.run(["cmake", "--install", BUILD, "--prefix", "first"])
    return (ws.path / "first").rename(ws.path / "moved")


@pytest.fixture
def example(ws):
    return shutil.copytree(SOURCE / "examples/c-jit", ws.path / "c-jit")


def check_example(ws, program, shared, env=None):
    needed = ws.run(["readelf", "--dynamic", program]).stdout
    assert ("libopagent.so.1" in needed) == shared and "libstdc++" not in needed
    ws.run([program, "c-jit/sample.expr", 1], env)
    (dump,) = ws.dumps()
    assert b"expression\0" in dump.read_bytes()


def test_the_installed_tree_is_whole_and_names_no_place(prefix):
    assert [name for name in INSTALLED if not (prefix / name).exists()] == []
    for file in (prefix / "lib").rglob("*.[pc]*"):
        assert not re.search(f"{re.escape(str(SOURCE))}|{re.escape(str(prefix.parent))}|/usr/local", file.read_text())


@pytest.mark.parametrize("target", ["opagent", "opagent_static"])
def test_the_example_builds_by_find_package(ws, prefix, example, target):
    lists = example / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("jitagent::opagent", f"jitagent::{target}"))
    ws.run([*CONFIGURE, "-S", example, f"-DCMAKE_PREFIX_PATH={prefix}"])
    ws.run(["cmake", "--build", "out"])
    check_example(ws, "out/expr_jit", shared=target == "opagent")


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_example_builds_by_pkg_config(ws, prefix, example, static):
    query = ["pkg-config", "--cflags", "--libs", *(["--static"] if static else []), "opagent"]
    flags = shlex.split(ws.run(query, {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).stdout)
    ws.run(["cc", *(["-static"] if static else []), "-o", "expr_jit", *example.glob("*.c"), *flags])
    check_example(ws, "./expr_jit", shared=not static, env={"LD_LIBRARY_PATH": str(prefix / "lib")})


def test_the_example_builds_by_fetch_content_and_is_profiled(perf, prefix, example):
    repository = shutil.copytree(SOURCE, perf.path / "repository", symlinks=True,
                                 ignore=shutil.ignore_patterns(".git", "build", "node_modules"))
    git = [require_program("git"), "-C", repository, "-c", "user.name=test", "-c", "user.email=test"]
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "snapshot"]):
        perf.run([*git, *words])
    lists = example / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("find_package(jitagent REQUIRED)", f"""
        include(FetchContent)
        FetchContent_Declare(jitagent GIT_REPOSITORY file://{repository} GIT_TAG main)
        FetchContent_MakeAvailable(jitagent)"""))
    perf.run([*CONFIGURE, "-S", example])
    perf.run(["cmake", "--build", "out"])
    # The parent gets the library, but none of our tests, dependencies or install rules.
    assert not re.search("fmt_DIR|Catch2|JDK_INCLUDE|BUILD_TESTING", (perf.path / "out/CMakeCache.txt").read_text())
    perf.run(["cmake", "--install", "out", "--prefix", "parent"])
    assert not (perf.path / "parent").exists()

    perf.run([prefix / "bin/jitagent", "record", "-o", "out.folded", "--", "out/expr_jit", "c-jit/sample.expr", 3000000])
    assert samples_matching(perf.path / "out.folded", "expression") > 0


def test_libopagent_alone_needs_no_jdk_and_no_library(ws):
    # Every search is sent to an empty directory, and the compiler's own headers are checked below.
    modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    ws.run([*CONFIGURE, "-S", SOURCE, "--preset", "libopagent", f"-DCMAKE_FIND_ROOT_PATH={ws.path}/home", *modes])
    ws.run(["cmake", "--build", "out"])
    ws.run(["cmake", "--install", "out", "--prefix", "alone"])
    headers = ws.run(["ninja", "-C", "out", "-t", "deps"]).stdout
    assert "libopagent.h" in headers
    assert not re.search(r"/fmt/|/jni\.h|/CLI/|/elfutils/|/rapidjson/|/zlib\.h|/zstd\.h", headers)
    assert "JDK_INCLUDE" not in (ws.path / "out/CMakeCache.txt").read_text()
    assert [name for name in INSTALLED if not (ws.path / "alone" / name).exists()] == BEYOND_LIBOPAGENT


@pytest.mark.parametrize("generator", ["TGZ", "DEB"])
def test_the_main_job_runs_from_a_package(perf, jdk, compile_java, generator):
    if generator == "DEB":
        require_program("dpkg-shlibdeps")
    perf.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", "packages"])
    (package,) = (perf.path / "packages").glob("jitagent*")
    prefix = perf.path / "usr"
    if generator == "DEB":
        assert "libc6" in perf.run(["dpkg-deb", "--field", package, "Depends"]).stdout
        perf.run(["dpkg-deb", "--extract", package, "."])
    else:
        prefix.mkdir()
        perf.run(["tar", "-xf", package, "--strip-components=1", "-C", prefix])
    assert [name for name in INSTALLED if not (prefix / name).exists()] == []

    java = ["sh", "-c", 'echo 300 | "$@"', "sh", jdk.java, "-cp", compile_java("record")]
    perf.record([*java, f"-agentpath:{prefix}/lib/libjitagent.so", "Spinner"])
    perf.inject()
    assert SPINNER_LEAF in perf.run(["perf", "report", "-i", "jit.data", "--stdio"]).stdout

    result = perf.run([prefix / "bin/jitagent", "record", "-o", "out.folded", "--", *java, "Spinner"])
    assert f"-agentpath:{prefix}/lib/libjitagent.so" in result.stderr
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_the_demo_shows_names_and_lines_and_leaves_a_flame_graph(perf, prefix):
    require_program("javac")
    result = perf.run([SOURCE / "examples/demo", "results"], {"JITAGENT_BUILD": str(prefix)})
    assert "Demo.isPrime" in result.stderr
    assert re.search(r"% .*Demo\.(isPrime|countPrimes)\(int\)", result.stdout)
    assert re.search(r"\d\.\d\d Demo\.java:\d+", result.stdout)
    assert (perf.path / "results/profile.html").read_text().startswith("<!doctype html>")
    assert sorted(os.listdir(perf.path / "results")) == ["classes", "profile.html"]


def test_other_systems_are_told_what_to_install(ws):
    script = 'source "$0"; os_release() { echo other; }; PATH=/nowhere; install_packages build'
    result = ws.run(["bash", "-c", script, SOURCE / "cmake/setup.sh"], {"JITAGENT_SKIP_SETUP": ""}, check=False)
    assert result.returncode == 1
    assert "linux-perf" in result.stderr and "libfmt-dev" not in result.stderr
