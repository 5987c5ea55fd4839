# SPDX-License-Identifier: BSD-2-Clause
"""Who races whom in each setting, and how each runner is configured."""

import platform
from dataclasses import dataclass, field, replace

PROVIDER = "tcp;ofi_rxm;ofi_coll"
LOWER_PROVIDER = "tcp;ofi_rxm"
# A finalize line that counts some carried calls and no fallback.
ALL_CARRIED = r"\b[1-9]\d* calls carried, 0 fell back"


@dataclass(frozen=True)
class Witness:
    """Proof that a library which could fail silently is in use: output that `env` brings out."""

    env: dict[str, str]
    pattern: str


@dataclass(frozen=True)
class Config:
    """A way to run the benchmark. In `env`, {build}, {components} and {mpi} are folders."""

    # ompi4 (the system's), ompi5, mpich5 or impi; None for fi_coll_bench.
    mpi: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    # Libraries of ours to build first.
    targets: tuple[str, ...] = ()
    witness: Witness | None = None
    arguments: tuple[str, ...] = ()

    def with_env(self, **env: str) -> "Config":
        return replace(self, env=self.env | env)


@dataclass(frozen=True)
class Setting:
    title: str
    ours: Config
    peers: dict[str, Config]
    ranks: int = 2
    max_size: int = 16 << 20
    rewrite: bool = False
    rounds: int = 9
    # The caches take a millisecond or two to forget the runner before, and a quarter is warm-up.
    batch_ms: int = 4
    # Whether it is the application race, and not a size sweep.
    apps: bool = False
    # Ranks that sleep beside those that work.
    idle: int = 0


PROVIDER_TARGET = "prov/coll/libcoll-fi.la"
FIND_PROVIDER = {"FI_PROVIDER_PATH": "{build}/prov/coll/.libs"}
# An earlier commit's fi_coll_bench runs on the provider.
FABRIC = Config(env=FIND_PROVIDER, targets=(PROVIDER_TARGET,))

OMPI4 = Config("ompi4", {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"})
OMPI5 = Config("ompi5", {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"})
# Which of Open MPI's two ways through shared memory is faster depends on the cell, so both race.
OMPI5_UCX = Config("ompi5").with_env(
    OMPI_MCA_pml="ucx",
    OMPI_MCA_pml_ucx_tls="any",
    OMPI_MCA_pml_ucx_devices="any",
    UCX_TLS="self,sm",
)
UCC = replace(
    OMPI5.with_env(
        OMPI_MCA_coll_ucc_enable="1", OMPI_MCA_coll_ucc_priority="100", UCX_TLS="self,sm"
    ),
    witness=Witness({"UCC_COLL_TRACE": "info"}, r"coll_init: Allreduce .*TL_UCP"),
)
MPICH5 = Config("mpich5", {"MPIR_CVAR_CH4_CMA_ENABLE": "1", "UCX_TLS": "self,sm"})
# Its program is built against MPICH, so the witness is that it names the right library.
INTEL_MPI = Config(
    "impi",
    {"I_MPI_FABRICS": "shm", "I_MPI_ROOT": "{mpi}", "LD_LIBRARY_PATH": "{mpi}/lib"},
    witness=Witness({}, r"on Intel\(R\) MPI"),
)
YIELDING_PEERS = {"ompi4": OMPI4, "ompi5": OMPI5, "ompi5-ucx": OMPI5_UCX, "ucc": UCC}
NODE_PEERS = YIELDING_PEERS | {"mpich5": MPICH5}
if platform.machine() == "x86_64":
    NODE_PEERS["impi"] = INTEL_MPI


def over_ofi(provider: str) -> Config:
    """Open MPI with no other way to send, so that it fails if it cannot open the provider."""
    return Config("ompi4").with_env(
        OMPI_MCA_pml="cm",
        OMPI_MCA_mtl="ofi",
        OMPI_MCA_mtl_ofi_provider_include=provider,
        FI_PROVIDER=provider,
    )


COMPONENT = replace(
    OMPI4.with_env(
        OMPI_MCA_mca_base_component_path="{build}/mpi/.libs:{components}", **FIND_PROVIDER
    ),
    targets=(PROVIDER_TARGET, "mpi/mca_coll_ofi.la"),
    witness=Witness({"OMPI_MCA_coll_ofi_verbose": "1"}, ALL_CARRIED),
)
PRELOAD = replace(
    OMPI4.with_env(LD_PRELOAD="{build}/mpi/.libs/libcoll-pmpi.so", **FIND_PROVIDER),
    targets=(PROVIDER_TARGET, "mpi/libcoll-pmpi.la"),
    witness=Witness({"FI_LOG_LEVEL": "info"}, ALL_CARRIED),
)
STACKED = replace(over_ofi(PROVIDER).with_env(**FIND_PROVIDER), targets=(PROVIDER_TARGET,))
OWN_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
BARE = {"ompi4": over_ofi(LOWER_PROVIDER)}

APPS = Setting("the application race", COMPONENT, NODE_PEERS, batch_ms=12, apps=True)

SETTINGS = {
    "apps": APPS,
    "idle": replace(APPS, title="beside idle ones, against the same alone", idle=46),
    "apps-tcp": replace(
        APPS,
        title="the application race over TCP, against plain Open MPI",
        ours=COMPONENT.with_env(FI_OFI_COLL_SHM="0", **OWN_TCP),
        peers={"ompi4": OMPI4.with_env(**OWN_TCP)},
    ),
    "apps-net": replace(
        APPS,
        title="the application race over libfabric's net, against plain Open MPI on its own TCP",
        ours=COMPONENT.with_env(
            FI_OFI_COLL_SHM="0", OMPI_MCA_coll_ofi_provider="net", FI_NET_IFACE="lo", **OWN_TCP
        ),
        peers={"ompi4": OMPI4.with_env(**OWN_TCP)},
    ),
    "alloc-mem": replace(
        APPS,
        title="the application race on buffers from MPI_Alloc_mem, against ordinary ones",
        ours=replace(COMPONENT, arguments=("--alloc-mem",)),
        peers={"ordinary": COMPONENT},
    ),
    "pytorch": Setting("torch.distributed, against Gloo", Config(), {}),
    "node": Setting("on a node, buffers reused", FABRIC, NODE_PEERS),
    "node-rewrite": Setting("on a node, buffers rewritten", FABRIC, NODE_PEERS, rewrite=True),
    "crowded": Setting(
        "on a node, taking turns on the cores",
        FABRIC,
        YIELDING_PEERS,
        ranks=5,
        max_size=1 << 20,
        rounds=7,
    ),
    "tcp": Setting(
        f"over {LOWER_PROVIDER}, shared memory off",
        FABRIC.with_env(FI_OFI_COLL_SHM="0"),
        BARE,
    ),
    "component": Setting("Open MPI with our component, against plain", COMPONENT, {"ompi4": OMPI4}),
    "preload": Setting(
        "Open MPI with our preload library, against plain", PRELOAD, {"ompi4": OMPI4}
    ),
    "stacked": Setting(f"Open MPI over {PROVIDER}, against bare {LOWER_PROVIDER}", STACKED, BARE),
}
