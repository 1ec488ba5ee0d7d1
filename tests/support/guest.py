"""An emulated aarch64 machine with Debian's kernel and no network, in which real programs run under real perf."""

import contextlib
import os
import select
import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import machine
import stacks
from chain import check_tiers
from workspace import Command, Workspace

# As Graviton 2, and a CPU that signs return addresses. qemu's own signature is much faster than Arm's.
PLAIN_CPU = "neoverse-n1"
SIGNING_CPU = "max,pauth-impdef=on,sve=off,sme=off"

TARBALL_TREE = machine.SOURCE / "build/dist/aarch64/tree"

SYSTEM = "arm64-system"
# For each JDK, the folders of cmake/fetch-tools that make up its Debian release, with that release's perf.
TREES = {17: ("arm64-jdk17", SYSTEM), 25: ("arm64-jdk25", "arm64-perf6.12")}

# In the order of their dependencies.
_MODULES = ("virtio", "virtio_ring", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci", "virtio_blk",
            "overlay")
_READY = b"guest is ready\r\n"
_TIMEOUT_S = 3600

# chain.c says "warm", runs for the number of CPU seconds that it is then told, and says "done".
_RECORD_CHAIN = """set -e
seconds=$1; recorder=$2; shift 2
mkfifo /tmp/in /tmp/out
"$@" </tmp/in >/tmp/out & java=$!
exec 3>/tmp/in 4</tmp/out
while read -r line <&4 && [ "$line" != warm ]; do echo "$line"; done
$recorder -p $java -- sh -c 'echo $0 >&3; while read -r line <&4 && [ "$line" != done ]; do :; done' $seconds
exec 3>&-; wait $java
"""


def build_chain(ws: Workspace) -> None:
    """Emulation is slow, so Chain warms up in a tenth of the calls, with record_chain's lower thresholds."""
    stacks.build_chain(ws, "aarch64-linux-gnu-gcc", ["-DWARM_UP_CALLS=15000"])


def _make_initramfs(ws: Workspace) -> None:
    root, system = ws.path / "initramfs", machine.TOOLS / SYSTEM
    for folder in ("bin", "modules"):
        (root / folder).mkdir(parents=True)
    shutil.copy(machine.SOURCE / "tests/guest/init", root)
    shutil.copy(system / "bin/busybox", root / "bin")
    for index, name in enumerate(_MODULES):
        shutil.copy(next((system / "lib/modules").rglob(f"{name}.ko")), root / f"modules/{index}.ko")
    ws.run(["sh", "-c", "cd initramfs && find . | cpio --quiet -o -H newc >../initrd"])


def _make_disk(ws: Workspace, tree: str) -> list[object]:
    """Returns qemu's options for a disk that holds the tree."""
    mkfs = shutil.which("mkfs.ext4", path=f"{os.environ['PATH']}:/usr/sbin")
    ws.run([mkfs, "-q", "-O", "^has_journal,^metadata_csum", "-d", machine.TOOLS / tree, f"{tree}.img", "1G"])
    return ["-drive", f"file={tree}.img,format=raw,if=none,readonly=on,id={tree}",
            "-device", f"virtio-blk-pci,drive={tree},serial={tree}"]


class Guest:
    """The host's side of tests/guest/init."""

    def __init__(self, qemu: subprocess.Popen[str], folder: Path) -> None:
        self._qemu = qemu
        self._disk = folder / "exchange.img"
        self.exchange = folder / "exchange"
        self._wait()

    def _wait(self) -> None:
        assert self._qemu.stdout and self._qemu.stderr
        console = b""
        while _READY not in console:
            assert select.select([self._qemu.stdout], [], [], _TIMEOUT_S)[0], f"the guest hangs: {console!r}"
            more = os.read(self._qemu.stdout.fileno(), 4096)
            assert more, f"the guest has ended: {console.decode(errors='replace')}{self._qemu.stderr.read()}"
            console += more

    def run(self, script: str, files: Path | None = None) -> subprocess.CompletedProcess[str]:
        """Runs a shell script. It finds `files` in /exchange/files, and `exchange` is then a copy of /exchange."""
        path = self._disk.with_name("script")
        path.write_text(script)
        with self._disk.open("r+b") as disk, tarfile.open(fileobj=disk, mode="w", format=tarfile.GNU_FORMAT) as tar:
            tar.add(path, "script")
            if files:
                tar.add(files, "files")
            size = tar.offset + tarfile.RECORDSIZE
        print(size, file=self._qemu.stdin, flush=True)
        self._wait()
        shutil.rmtree(self.exchange, ignore_errors=True)
        self.exchange.mkdir()
        subprocess.run(["tar", "-xf", self._disk, "-C", self.exchange], check=True)
        status, out, err = ((self.exchange / name).read_text(errors="replace") for name in ("status", "stdout", "stderr"))
        return subprocess.CompletedProcess(script, int(status), out, err)


@contextlib.contextmanager
def booted(folder: Path, cpu: str) -> Iterator[Guest]:
    ws = Workspace(folder)
    _make_initramfs(ws)
    with (folder / "exchange.img").open("wb") as disk:
        disk.truncate(1 << 30)
    disks = [word for trees in TREES.values() for tree in trees for word in _make_disk(ws, tree)]
    # With -icount the guest's clock counts instructions, so the host's load changes nothing. And a
    # sample can then interrupt any instruction, not only the target of a branch.
    command = ["qemu-system-aarch64", "-M", "virt", "-cpu", cpu, "-m", "2048", "-icount", "shift=0", "-nic", "none",
               "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-initrd", "initrd",
               "-kernel", next((machine.TOOLS / SYSTEM / "boot").glob("vmlinuz-*")),
               "-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests",
               "-drive", "file=exchange.img,format=raw,if=none,id=exchange", "-device", "virtio-blk-pci,drive=exchange",
               *disks]
    try:
        with ws.start(command) as qemu:
            yield Guest(qemu, folder)
    finally:
        shutil.rmtree(folder)


class GuestWorkspace(Workspace):
    """Commands run in the guest, in a fresh root with one JDK's Debian release, and there in /mnt.

    That folder starts as a copy of `path`. `fetch` copies it back.
    """

    def __init__(self, guest: Guest, version: int, path: Path) -> None:
        super().__init__(path)
        self._guest = guest
        self._root = f"/roots/{path.name}"
        self._jvm = machine.Arm64Jvm(version, machine.TOOLS / TREES[version][0])
        self.java = Path("/", self._jvm.home.relative_to(self._jvm.root), "bin/java")
        self.env = {"PATH": "/usr/bin:/busybox", "HOME": "/mnt/home", "JITDUMPDIR": "/mnt/dumps"}
        self._check(guest.run(f"""set -e
            mkdir -p {self._root}; cd {self._root}; mount -t tmpfs tmp .; cd {self._root}; mkdir upper work root
            mount -t overlay -o lowerdir={":".join(f"/trees/{tree}" for tree in TREES[version])} \\
              -o upperdir=upper,workdir=work root root
            cd root; mkdir -p busybox dev mnt proc sys tmp
            for folder in dev proc sys; do mount --bind /$folder $folder; done
            cp /bin/busybox busybox; chroot . /busybox/busybox --install -s /busybox
            [ -e bin/sh ] || ln -s /busybox/sh bin/sh
            cp -a /exchange/files/. mnt; rm -r /exchange/files""", path))

    @staticmethod
    def _check(result: subprocess.CompletedProcess[str]) -> None:
        assert result.returncode == 0, f"{result.args}\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"

    def run(
        self, command: Command, env: Mapping[str, str] | None = None, check: bool = True, timeout: float = 300
    ) -> subprocess.CompletedProcess[str]:
        settings = [f"{name}={value}" for name, value in (self.env | dict(env or {})).items()]
        words = ["env", "-i", *settings, "/bin/chroot", f"{self._root}/root", "/bin/sh", "-c", 'cd /mnt; exec "$@"',
                 "sh", *map(str, command)]
        result = self._guest.run(shlex.join(words))
        if check:
            self._check(result)
        return result

    def record_chain(self, *flags: object, options: str = "unwind=on") -> None:
        """Records stack copies of Chain, once it is warm. The tarball's contents must be in tree/."""
        # The rarest branch that must be seen has one sample in 130.
        perf = self.record_command("--call-graph", "dwarf,8192", "-m", "32M", frequency=2999)
        # So early, C2 takes String's small methods for cold, and would not inline them.
        java = [self.java, f"-agentpath:/mnt/tree/lib/libjitagent.so={options}", *stacks.chain_flags(self._jvm),
                "-XX:CompileCommand=option,Chain*::*,double,CompileThresholdScaling,0.1",
                "-XX:CompileCommand=inline,java.lang.String::*", "-XX:+PrintCompilation",
                *flags, "-cp", "/mnt", "Chain", "/mnt/libchain.so"]
        check_tiers(self.run(["sh", "-c", _RECORD_CHAIN, "sh", 0.5, " ".join(map(str, perf)), *java]).stdout)

    def fetch(self) -> list[object]:
        """Returns the options with which this machine's jitagent finds the guest's files."""
        self._check(self._guest.run(f"""set -e; cd {self._root}/root/mnt
            rm -rf jit.data home tree; find . -name 'jitted-*.so' -exec rm {{}} +; cp -a . /exchange/files"""))
        shutil.copytree(self._guest.exchange / "files", self.path, dirs_exist_ok=True)
        symfs = self.path / "home/symfs"
        symfs.mkdir(exist_ok=True)
        for name, target in ("usr", self._jvm.root / "usr"), ("mnt", self.path):
            if not (symfs / name).exists():
                (symfs / name).symlink_to(target)
        return ["--symfs", symfs]
