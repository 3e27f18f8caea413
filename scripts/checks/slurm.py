"""Start a one-node SLURM, run a reduced section4_1 through it and locally, compare the tables, and stop it.

    sudo python scripts/checks/slurm.py FOLDER

It needs Debian's slurm-wlm, munge and iproute2, and ParaSim's `slurm` extra. All runs in a network namespace
that has only a loopback interface, and all files go in FOLDER. It must be new, and munge wants the
folders above it open to all users.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sweeps import PARASIM, check, finish

STUDY = ["section4_1", "--config", "sizes=[10kB,100kB]", "ranks=32", "systems=[torus-c2b4]"]
STUDY += ["algorithms=[torus-sle,torus-ile]"]
# The plugin's pauses suit a busy cluster, and this one keeps no accounts.
ON_SLURM = ["--profile", "profiles/slurm", "--slurm-status-command", "squeue"]
ON_SLURM += ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
# Too little at the first attempt, so that SLURM kills the job and the retry has to finish it.
STARVED = ["--set-resources", "simulate:mem_mb=100 if attempt == 1 else 2000"]

SLURM_CONF = """\
ClusterName=parasim
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=20000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def isolate_network() -> None:
    """Start anew in a network namespace, as srun listens on every interface whatever the settings say."""
    if os.environ.get("PARASIM_ISOLATED") != str(os.getpid()):
        os.environ["PARASIM_ISOLATED"] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With 127.0.0.1 alone, the resolver takes the machine to have no IPv4.
    subprocess.run(["ip", "address", "replace", "127.0.0.2/8", "dev", "lo"], check=True)


@contextmanager
def daemon(folder: Path, *command: str) -> Iterator[None]:
    with (folder / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_for(what: str, condition) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        check(time.monotonic() < deadline, f"waited a minute for {what}")
        time.sleep(0.5)


@contextmanager
def slurm(folder: Path) -> Iterator[None]:
    for part in ("state", "spool"):
        (folder / part).mkdir(parents=True)
    settings = folder / "slurm.conf"
    settings.write_text(SLURM_CONF.format(folder=folder, host=socket.gethostname().partition(".")[0]))
    # The plugin drops SLURM_CONF from a job's environment. Only our namespace sees this mount.
    subprocess.run(["mount", "--bind", folder, "/etc/slurm"], check=True)
    subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key-file"], check=True)
    files = [f"--{name}={folder}/munge.{name}" for name in ("socket", "key-file", "pid-file", "seed-file")]
    with ExitStack() as daemons:
        daemons.enter_context(daemon(folder, "munged", "--foreground", *files))
        wait_for("munged", (folder / "munge.socket").exists)
        daemons.enter_context(daemon(folder, "slurmctld", "-D"))
        daemons.enter_context(daemon(folder, "slurmd", "-D"))
        wait_for("the node", lambda: output_of("sinfo", "--noheader", "--format=%T") == "idle")
        try:
            yield
        finally:
            subprocess.run(["scancel", "--partition=main"])
            wait_for("the jobs to end", lambda: not output_of("squeue", "--noheader"))


def main(folder: Path) -> None:
    subprocess.run([*PARASIM, "init", folder / "sbatch"], check=True, stdout=subprocess.DEVNULL)
    with slurm(folder / "slurm"):
        tables = {"sbatch": finish(folder / "sbatch", *STUDY, *ON_SLURM, *STARVED)}
    completed = (folder / "slurm/jobs.txt").read_text().count("JobState=COMPLETED")
    check(completed, "no job went through SLURM")
    logs = folder.glob("sbatch/.snakemake/slurm_logs/rule_simulate/*/*.log")
    starved = sum("exceeded memory limit" in log.read_text().lower() for log in logs)
    check(starved, "no job was killed for memory")
    for cores in ("1", "2"):
        tables[f"--cores {cores}"] = finish(folder / f"cores{cores}", *STUDY, "--cores", cores)
    check(len(set(tables.values())) == 1, f"the tables under {folder} differ")
    rows = tables["sbatch"].count("\n") - 1
    print(f"{completed} SLURM jobs completed, {starved} of them after a kill for memory.")
    print(f"The same {rows} rows, byte for byte, from {', '.join(tables)}")


if __name__ == "__main__":
    check(len(sys.argv) == 2 and not Path(sys.argv[1]).exists(), __doc__)
    isolate_network()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemons are stopped
    main(Path(sys.argv[1]).resolve())
