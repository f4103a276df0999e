"""Measures one row: dspk untuned and tuned, then its peers."""

import math
import sys
import tempfile
from pathlib import Path

from bridge import Device, Dspk, DspkError, Job
from peers import Peers
from report import Result
from rows import POWER16, SGEMM, Array, Data, Row, error_of
from timing import median_ms, wall_ms

MAX_ERROR = 1e-5
# Only to show that a peer does the same job; running sums lose digits.
MAX_PEER_ERROR = 1e-3


def check(job: Job, reference: Array) -> float:
    error = error_of(job.take_result(), reference)
    if not error <= MAX_ERROR:
        raise DspkError(f"{job.row.name} is off by {error:.2g} of the peak")
    return error


class Workloads:
    def __init__(
        self, dspk: Dspk, device: Device, peers: Peers | None, scratch: Path
    ) -> None:
        self.dspk, self.device, self.peers, self.scratch = dspk, device, peers, scratch
        self.ceilings = peers.measure_ceilings() if peers else None
        self.times_ms: dict[str, float] = {}
        self.cuda = self.find_cuda_twin()

    def find_cuda_twin(self) -> Device | None:
        """The same GPU through CUDA, when measuring Vulkan."""
        if self.device.driver != "vulkan":
            return None
        try:
            cuda = self.dspk.open("cuda")
        except DspkError:
            return None
        return cuda if cuda.model == self.device.model else None

    def measure(self, row: Row) -> Result:
        data = row.generate()
        reference = row.reference(data)
        ms, details = self.time_dspk(row, data, reference)
        self.times_ms[row.name] = ms
        if self.cuda:
            with self.dspk.job(self.cuda, row, data) as job:
                details["cuda_ms"] = median_ms(job.run_ms)
                details["cuda_ratio"] = details["cuda_ms"] / ms
                check(job, reference)

        peers_ms = self.time_peers(row, data, reference)
        known_ms = dict(peers_ms)
        if self.ceilings:
            details["roofline"] = self.ceilings.roofline_ms(row) / ms
            known_ms[SGEMM] = row.flops / self.ceilings.flops_per_ms
        if "power16" in self.times_ms:
            known_ms[POWER16] = self.times_ms["power16"]

        goal = row.cpu if self.device.driver == "cpu" else row.gpu
        # Vulkan's target is its share of CUDA's speed over all rows.
        target = None if self.device.driver == "vulkan" else goal.ratio
        peer_ms = known_ms.get(goal.peer)
        result = Result(row.name, self.device.name, ms, goal.peer, peer_ms, target)
        result.details, result.peers_ms = details, peers_ms
        return result

    def time_dspk(
        self, row: Row, data: Data, reference: Array
    ) -> tuple[float, dict[str, float]]:
        dspk = self.dspk
        dspk.use_cache(Path(tempfile.mkdtemp(dir=self.scratch)))
        with dspk.job(self.device, row, data) as job:
            dspk.configure(tune=False)
            details = {"untuned_ms": median_ms(job.run_ms)}
            check(job, reference)

            dspk.configure(tune=True)
            first_ms = wall_ms(job.run_ms)
            ms = median_ms(job.run_ms)
            details["error"] = check(job, reference)
            if classes := dspk.count_tuned_classes():
                details["tuning_ms"] = (first_ms - ms) / classes

            if self.device.driver == "cpu":
                dspk.configure(tune=True, all_cores=True)
                details["all_cores_ms"] = median_ms(job.run_ms)
                check(job, reference)
        return ms, details

    def time_peers(self, row: Row, data: Data, reference: Array) -> dict[str, float]:
        times_ms: dict[str, float] = {}
        if not self.peers:
            return times_ms
        for name, work in self.peers.offer(row, data):
            try:
                error = error_of(self.peers.to_numpy(work()), reference)
                if not error <= MAX_PEER_ERROR:
                    raise ValueError(f"it is off by {error:.2g} of the peak")
                ms = self.peers.time_ms(work)
                times_ms[name] = min(ms, times_ms.get(name, math.inf))
            except Exception as failure:  # One broken peer must not end the run.
                print(f"{row.name}: {name} failed: {failure}", file=sys.stderr)
        return times_ms
