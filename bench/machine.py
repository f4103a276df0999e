"""The device that is measured, and the peers that run on it."""

import dspk
from cpu_peers import CpuPeers
from dspk import _native
from peers import Peers


def find_device(name: str) -> dspk.DeviceInfo:
    """`name` may lack its index, or be "auto"."""
    full_name = _native.Stream.of(name).device
    return next(info for info in dspk.devices() if info.name == full_name)


def find_peers(device: dspk.DeviceInfo) -> Peers | None:
    if device.name == "cpu":
        return CpuPeers()
    if device.software:
        print("A software device has no peers.")
        return None
    try:
        import gpu_peers

        index = gpu_peers.find_gpu(device.model)
    except (ImportError, RuntimeError) as error:
        print(f"No peers, since CuPy or PyTorch does not work: {error}")
        return None
    if index is None:
        print("No peers, since CuPy does not see this GPU.")
        return None
    return gpu_peers.GpuPeers(index)
