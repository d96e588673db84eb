"""GROMACS with MPI and OpenMP, on a box of water."""

import dataclasses
import hashlib
from collections.abc import Callable

from commands import Words
from workspace import CORES, MPIRUN

from field import uneven_threads
from field.account import INPUTS, Report
from field.call_tree import top_down
from field.launchers import two_ranks_sharing
from field.trial import Diagnosis, Outcome, Shares, Trial, number

THREADS = 2
PHASES = {
    "Force": "nonbonded_verlet_t::dispatchNonbondedKernel|PairlistSet::dispatchPruneKernel",
    "PME mesh": "gmx_pme_do",
    "Neighbor search": "nonbonded_verlet_t::constructPairlist|nbnxn_put_on_grid.*",
    "Constraints": "gmx::Constraints::Impl::apply",
}


def results(outcome: Outcome) -> list[str]:
    """The energies, and the last positions and velocities."""
    return [hashlib.sha256((outcome.folder / name).read_bytes()).hexdigest() for name in ("ener.edr", "confout.gro")]


def shares(outcome: Outcome, report: Report) -> Shares:
    log = outcome.read("md.log")
    loop = top_down(report).under("gmx::LegacySimulator::do_md")
    return {name: (number(rf"^ {name}  .* (\S+)$", log) / 100, loop.share(code)) for name, code in PHASES.items()}


def water(
    launcher: Words, steps: int, compare: Callable[[Outcome, Report], Shares] | None, diagnosis: Diagnosis
) -> Trial:
    return Trial(
        launcher,
        ["gmx_mpi", "mdrun", "-s", "water.tpr", "-ntomp", THREADS, "-nsteps", steps, "-reprod"],
        results,
        compare,
        diagnosis,
        inputs=[INPUTS / "water.mdp", INPUTS / "water.top"],
        preparations=[
            # Twice the side of the box that it copies, so that no molecules overlap.
            ["gmx", "solvate", "-cs", "spc216", "-box", "3.72412", "-p", "water.top", "-o", "water.gro"],
            ["gmx", "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-o", "water.tpr"],
        ],
        environment={"OMP_NUM_THREADS": str(THREADS)},
    )


def host_losses(outcome: Outcome) -> dict[str, float]:
    """Its threads wait in the OpenMP runtime, so their time in its own library is work."""
    return {"thread_imbalance": uneven_threads.seconds_lost(outcome.folder, "libgromacs", THREADS)}


def trial() -> Trial:
    """With a core for each thread: two ranks, or one on a small machine."""
    ranks = 2 if len(CORES) >= 2 * THREADS else 1
    launcher = [*uneven_threads.WATCHER, MPIRUN, "-n", ranks, "--bind-to", "none"]
    return dataclasses.replace(water(launcher, 4000 * ranks, shares, Diagnosis(None)), host_losses=host_losses)


def crowded_trial() -> Trial:
    """Two ranks of two threads on two cores. Its timers count the waits for a core, which samples do not see."""
    return water(two_ranks_sharing(2), 600, None, Diagnosis("shared_core", ranks=[0, 1]))
