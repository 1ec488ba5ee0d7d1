"""The portable tarball of cmake/dist, on systems unlike the one that built it."""

import platform
import re
import shutil
from pathlib import Path

import pytest

import machine
from agent_support import PROGRAMS, TOTAL, in_own_mounts, named_share, only_dump
from jitdump import read_dump
from needs import require, require_arm64_jvm, require_jdk, require_program, require_tool
from record_support import whole_spinner_stacks
from workspace import Workspace

ARCHITECTURES = ["x86_64", "aarch64"]
LIBRARIES = ["libjitagent.so", "libjitagent_clr.so", "libopagent.so.1"]
SHOP_FLAGS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,shop.Prices::total"]

# Start-up code calls these only if they exist, and so does cmake/portable/musl_compat.c.
OPTIONAL_IMPORTS = re.compile(r"_ITM_\w+|_ZGTt\w+|__gmon_start__|_Jv_RegisterClasses|__register_atfork")
# musl has functions of these names, which take or return something else than glibc's.
DIFFERENT_IN_MUSL = {"strerror_r", "regcomp", "regexec", "sendmsg", "recvmsg", "getcontext", "glob"}


def run_dist(folder, *arguments):
    require(platform.machine() == "x86_64", "the other systems' programs are for an x86-64 machine")
    require_tool(f"toolchain-{arguments[-1]}")
    # The caches of the compiler and of the tools are below the real home.
    env = {"JITAGENT_BUILD": str(machine.BUILD), "HOME": str(Path.home())}
    return Workspace(folder).run([machine.SOURCE / "cmake/dist", *arguments], env, timeout=3600)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The top folder of the tarball for x86-64."""
    folder = tmp_path_factory.mktemp("dist")
    tarball = machine.SOURCE / run_dist(folder, "x86_64").stdout.splitlines()[-1]
    shutil.unpack_archive(tarball, folder / "out")
    (top,) = (folder / "out").iterdir()
    assert re.fullmatch(r"jitagent-[\d.]+-linux-x86_64", top.name) and tarball.name == f"{top.name}.tar.gz"
    return top


@pytest.fixture(scope="module")
def arm64_lib(tmp_path_factory):
    """The tarball's lib for aarch64. Its command takes long to build: see `.ci/run dist_aarch64`."""
    run_dist(tmp_path_factory.mktemp("dist"), "--no-command", "aarch64")
    return machine.SOURCE / "build/dist/aarch64/tree/lib"


@pytest.fixture(params=ARCHITECTURES)
def arch(request):
    return request.param


@pytest.fixture
def lib(request, arch):
    return request.getfixturevalue("unpacked") / "lib" if arch == "x86_64" else request.getfixturevalue("arm64_lib")


@pytest.fixture
def musl(arch):
    """The folder with musl's libc.so, which is also its loader."""
    return require_tool("musl" if arch == "x86_64" else "arm64-musl") / f"usr/lib/{arch}-linux-musl"


def dynamic_symbols(ws, file):
    """The defined ones and the imported ones, each with its version."""
    rows = [row.split() for row in ws.run(["readelf", "--dyn-syms", "--wide", file]).stdout.splitlines()]
    rows = [row for row in rows if len(row) > 7 and row[4] in ("GLOBAL", "WEAK")]
    return {row[7] for row in rows if row[6] != "UND"}, {row[7] for row in rows if row[6] == "UND"}


def test_libraries_need_no_more_than_glibc_2_17(ws, lib):
    for name in LIBRARIES:
        exports, imports = dynamic_symbols(ws, lib / name)
        assert exports == dynamic_symbols(ws, machine.BUILD / "lib" / name)[0]
        versions = {symbol.split("@GLIBC_")[1] for symbol in imports if "@" in symbol}
        assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 17)
        dynamic = ws.run(["readelf", "--dynamic", lib / name]).stdout
        assert set(re.findall(r"Shared library: \[(.*)\]", dynamic)) <= {"libc.so.6", "libdl.so.2", "libm.so.6",
                                                                         "libpthread.so.0"}
        assert not re.search("RPATH|RUNPATH|STATIC_TLS", dynamic)


def test_musl_has_all_that_the_libraries_import(ws, lib, musl):
    """Also the weak imports: without one of those, libstdc++ would silently take no locks."""
    in_musl = dynamic_symbols(ws, musl / "libc.so")[0]
    for name in LIBRARIES:
        # musl's loader binds open64 to open, and so on.
        imports = {re.sub(r"(64)?(@.*)?$", "", symbol) for symbol in dynamic_symbols(ws, lib / name)[1]}
        assert "malloc" in imports or "realloc" in imports
        assert [symbol for symbol in imports - in_musl if not OPTIONAL_IMPORTS.fullmatch(symbol)] == []
        assert imports & DIFFERENT_IN_MUSL == set()


def test_a_musl_host_with_many_threads_loses_nothing(ws, jdk, arch, lib, musl):
    ws.run([require_program(f"{arch}-linux-gnu-gcc"), "-D_GNU_SOURCE", "-nostdinc", "-nostdlib",
            "-isystem", musl.parents[1] / "include" / musl.name,
            f"-I{jdk.home}/include", f"-I{jdk.home}/include/linux", PROGRAMS / "musl/host.c", musl / "Scrt1.o",
            musl / "crti.o", musl / "crtn.o", musl / "libc.so", "-o", "host"])
    emulator = [require_program("qemu-aarch64")] if arch == "aarch64" else []
    assert ws.run([*emulator, musl / "libc.so", "./host", lib]).stderr == ""

    dumps = [read_dump(path) for path in ws.dumps()]
    (of_agent,) = [dump for dump in dumps if dump.named("Host")]
    assert sorted(load.name for load in of_agent.loads) == sorted(f"void Host.m{n}()" for n in range(8000))
    assert len({body.address for body, _ in of_agent.unloads}) == 4000 and of_agent.closed and not of_agent.has_loss
    assert sum(bool(dump.named("child")) for dump in dumps) == 4


def in_glibc_2_17(perf, *folders):
    """A prefix that runs a command in a root with that C library and these folders, at their own paths."""
    sysroot = require_tool("glibc2.17") / "x86_64-conda-linux-gnu/sysroot"
    require(in_own_mounts(perf, "true", "true").returncode == 0, "nothing can be mounted here")
    mounts = [(sysroot / "lib64", "/lib64"), *((folder, folder) for folder in ("/proc", "/dev", "/sys", *folders))]
    script = "".join(f"mkdir -p root{inside}; mount --rbind {outside} root{inside}; " for outside, inside in mounts)
    return ["unshare", "-rm", "sh", "-ec", f'mkdir -p root/tmp; {script} exec chroot root "$@"', "sh"]


@pytest.mark.parametrize("version", [8, 25], ids="jdk{}".format)
def test_the_main_job_runs_on_glibc_2_17(perf, unpacked, compile_java, version):
    jdk, classes = require_jdk(version), compile_java("agent")
    prefix = require_tool(f"jdk{version}")
    java = [*in_glibc_2_17(perf, prefix, classes, unpacked, machine.AGENT.parent, perf.path / "dumps"), jdk.java]
    refused = perf.run([*java, f"-agentpath:{machine.AGENT}", "-version"], check=False)
    assert re.search(r"GLIBC_2\.\d+' not found", refused.stdout + refused.stderr)

    result = perf.record([*java, f"-agentpath:{unpacked}/lib/libjitagent.so=unwind=on", *SHOP_FLAGS, "-cp", classes,
                          "Shop", 400])
    assert (result.stdout, result.stderr) == ("done\n", "")
    perf.run([machine.JITAGENT, "inspect", "--check", *perf.dumps()])
    perf.inject()
    samples = perf.samples()
    assert named_share(samples) >= 0.995
    assert sum(sample.stack[0].symbol == TOTAL for sample in samples if sample.stack) > 100


def test_the_agent_runs_in_an_aarch64_jvm(ws, arm64_lib, compile_java):
    result = ws.run([*require_arm64_jvm(25).command, f"-agentpath:{arm64_lib}/libjitagent.so", *SHOP_FLAGS,
                     "-cp", compile_java("agent"), "Shop", 1000])
    assert (result.stdout, result.stderr) == ("done\n", "")
    ws.run([machine.JITAGENT, "inspect", "--check", *ws.dumps()])
    dump = only_dump(ws)
    assert dump.closed and dump.named("Interpreter")
    assert "shop/Prices.java" in {file for load in dump.named(TOTAL) for _, file, _ in load.lines}


def test_the_command_records_with_its_own_agent(perf, jdk, unpacked, compile_java):
    java = ["sh", "-c", 'echo 600 | "$@"', "sh", jdk.java, "-cp", compile_java("record"), "Spinner"]
    result = perf.run([unpacked / "bin/jitagent", "record", "-o", "out.folded", "--", *java])
    assert f"-agentpath:{unpacked}/lib/libjitagent.so" in result.stderr
    assert whole_spinner_stacks(perf.path / "out.folded") > 20


def test_the_command_runs_in_an_empty_chroot(perf, jdk, unpacked, compile_java):
    perf.record([jdk.java, f"-agentpath:{unpacked}/lib/libjitagent.so", *SHOP_FLAGS, "-cp", compile_java("agent"),
                 "Shop", 200], "-z", "-g")
    root, (dump,) = perf.path / "root", perf.dumps()
    shutil.copytree(dump.parent, root / dump.parent.relative_to("/"))
    for file in (unpacked / "bin/jitagent", perf.path / "perf.data"):
        shutil.copy(file, root)

    def inside(*arguments):
        result = in_own_mounts(perf, "true", "chroot", root, "/jitagent", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    for arguments in (["--version"], ["inspect", dump], ["inspect", "--check", dump]):
        assert inside(*arguments) == perf.run([machine.JITAGENT, *arguments]).stdout
    assert "Prices.total" in inside("report")
    for output in ("out.html", "out.pb.gz", "out.json.gz", "out.folded"):
        inside("export", "-o", output)
    assert TOTAL in (root / "out.folded").read_text()


def test_the_command_comes_with_notices_and_can_be_linked_again(ws, unpacked):
    notices = unpacked / "share/doc/jitagent/notices"
    sources = re.findall(r"^    (\S+)=\S+$", (notices / "README.txt").read_text(), re.M)
    assert {"glibc", "elfutils", "libzstd", "zlib", "xz-utils", "bzip2", "fmtlib", "cli11"} <= set(sources)
    assert all("copyright" in (notices / f"{source}.txt").read_text().lower() for source in sources)
    assert {"LGPL-2.1", "LGPL-3", "GPL-3"} <= {file.name for file in (notices / "common-licenses").iterdir()}

    ws.run([unpacked / "share/jitagent/relink/relink", "mine"])
    assert ws.run(["./mine", "--version"]).stdout == ws.run([machine.JITAGENT, "--version"]).stdout


@pytest.mark.parametrize("library", ["libopagent.so", "libopagent.a"])
def test_libopagent_links_on_this_system(ws, unpacked, library):
    ws.run(["cc", "-pthread", "-I", unpacked / "include", machine.SOURCE / "examples/c-jit/expr_jit.c",
            unpacked / "lib" / library, "-o", "expr_jit"])
    ws.run(["./expr_jit", machine.SOURCE / "examples/c-jit/sample.expr", 1], {"LD_LIBRARY_PATH": f"{unpacked}/lib"})
    assert only_dump(ws).named("expression")
