"""The datasets that can be named: their levels, metrics, files and download addresses."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from lightgntk_core.datasets.tu_names import REFUSED, TU_NAMES
from lightgntk_core.errors import UserError
from lightgntk_core.home import data_roots

GRAPH, NODE, EDGE = ("graph",), ("node", "edge"), ("edge",)
GENERATED_SIZES = range(100, 1_000_001)


@dataclass(frozen=True)
class Entry:
    """`reader` is a function in this package. `levels` starts with the default one.

    A benchmark's files live in `folder`; `urls` maps each path within it to its address. The
    address of a zip is given for the folder that its content fills. An `imported` set is the user's
    own, and lives in the workspace.
    """

    name: str
    levels: tuple[str, ...]
    about: str
    reader: str
    metric: str = "accuracy"
    folder: str = ""
    urls: dict[str, str] = field(default_factory=dict)
    size: int = 0
    imported: bool = False

    def level(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.levels:
            options = " or ".join(self.levels)
            raise UserError(f"{self.name} has no {wanted} level; use level {options}.")
        return wanted or self.levels[0]


def _tu(name: str, about: str = "From the TU collection") -> Entry:
    urls = {"raw": f"https://www.chrsmrrs.com/graphkerneldatasets/{name}.zip"}
    return Entry(name, GRAPH, about, "readers:tu", folder=f"TUDataset/{name}", urls=urls)


def _planetoid(name: str, about: str) -> Entry:
    parts = "allx", "ally", "tx", "ty", "y", "graph", "test.index"
    base = "https://github.com/kimiyoung/planetoid/raw/master/data"
    urls = {f"raw/{f}": f"{base}/{f}" for f in (f"ind.{name.lower()}.{part}" for part in parts)}
    return Entry(name, NODE, about, "readers:planetoid", folder=f"Planetoid/{name}", urls=urls)


def _npz(name: str, about: str, file: str) -> Entry:
    urls = {f"raw/{file}": f"https://github.com/shchur/gnn-benchmark/raw/master/data/npz/{file}"}
    return Entry(name, NODE, about, "readers:npz", folder=f"npz/{name}", urls=urls)


def _ogb(name: str, about: str, metric: str) -> Entry:
    kind, short = name.split("-")
    levels, reader, path = {
        "ogbg": (GRAPH, "ogb_graphs", f"graphproppred/csv_mol_download/{short[3:]}"),
        "ogbn": (NODE, "ogb_nodes", f"nodeproppred/{short}"),
        "ogbl": (EDGE, "ogb_links", f"linkproppred/{short}"),
    }[kind]
    urls = {".": f"https://snap.stanford.edu/ogb/data/{path}.zip"}
    return Entry(name, levels, about, f"readers:{reader}", metric, f"{kind}_{short}", urls)


_FLICKR = {
    f"raw/{file}": f"https://drive.usercontent.google.com/download?id={key}&confirm=t"
    for file, key in {
        "adj_full.npz": "1crmsTbd1-2sEXsGwa2IKnIB7Zd3TmUsy",
        "feats.npy": "1join-XdvX3anJU_MLVtick7MgeAQiWIZ",
        "class_map.json": "1uxIkbtg5drHTsKt-PAsZZ4_yJmgFmle9",
        "role.json": "1htXCtuktuCW8TR8KiKfrFDAxUgekQoV7",
    }.items()
}

ENTRIES = (
    Entry("chembl", GRAPH, "A ChEMBL compound series, active or not", "builtin:chembl"),
    Entry("digits", NODE, "Handwritten digits as a nearest-neighbour graph", "builtin:digits"),
    Entry("motifs", GRAPH, "Random trees with a planted motif", "generated:motifs", size=1500),
    Entry("blocks", NODE, "A block model with heavy-tailed degrees", "generated:blocks", size=2000),
    _tu("NCI1", "Compounds screened against lung cancer"),
    _tu("NCI109", "Compounds screened against ovarian cancer"),
    _tu("PROTEINS", "Proteins as secondary structures, enzyme or not"),
    _tu("DD", "Proteins as amino acids, enzyme or not"),
    _tu("MUTAG", "Nitroaromatic compounds, mutagenic or not"),
    _ogb("ogbg-molhiv", "Molecules that do or do not inhibit HIV", "roc-auc"),
    _ogb("ogbg-molbbbp", "Molecules that do or do not cross the blood-brain barrier", "roc-auc"),
    _ogb("ogbg-molbace", "Molecules that do or do not inhibit BACE-1", "roc-auc"),
    _planetoid("Cora", "Citations among machine-learning papers"),
    _planetoid("CiteSeer", "Citations among computer-science papers"),
    _planetoid("PubMed", "Citations among diabetes papers"),
    _ogb("ogbn-arxiv", "Citations among arXiv papers", "accuracy"),
    Entry(
        "Flickr",
        NODE,
        "Related images (inductive)",
        "readers:graphsaint",
        "accuracy",
        "Flickr",
        _FLICKR,
    ),
    _npz("Photo", "Amazon products bought together", "amazon_electronics_photo.npz"),
    _npz("CS", "Co-authorship in computer science", "ms_academic_cs.npz"),
    _ogb("ogbl-collab", "Collaborations between authors", "hits@50"),
    _ogb("ogbl-ddi", "Interactions between drugs", "hits@20"),
)


def find(name: str, others: Iterable[str] = ()) -> Entry:
    """The entry for a name in any letter case. `motifs-5000` sets a generated set's size.

    If there is none, the message may suggest one of the `others`.
    """
    key, known = name.strip().lower(), _benchmarks()
    if key in known:
        return known[key]
    if stem := _generated(key):
        digits = key.removeprefix(f"{stem}-")
        if int(digits) not in GENERATED_SIZES:
            low, high = GENERATED_SIZES[0], GENERATED_SIZES[-1]
            raise UserError(f"The size of {stem} must be from {low} to {high:,}, not {digits}.")
        return replace(known[stem], name=key, size=int(digits))
    if looks_like_path(name):
        raise UserError(
            f"Unknown dataset {name!r}. Import a file first: on the Data page, with "
            "`lightgntk run --dataset PATH` or with `load(path)`. Then use the name that it gets."
        )
    usable = [entry.name for entry in known.values() if entry.name not in REFUSED]
    names = {each.lower(): each for each in (*others, *usable)}
    close = get_close_matches(key, names, n=1)
    hint = f"Did you mean {names[close[0]]}? " if close else ""
    raise UserError(f"Unknown dataset {name!r}. {hint}`lightgntk datasets` lists the names.")


def reserved(name: str) -> bool:
    """Whether this is the name of a benchmark or of a built-in set."""
    key = name.strip().lower()
    return key in _benchmarks() or bool(_generated(key))


def looks_like_path(name: str) -> bool:
    return any(mark in name for mark in "./\\")


def _benchmarks() -> dict[str, Entry]:
    paths = (path for root in data_roots() for path in root.glob("TUDataset/*"))
    local = [p.name.removesuffix(".zip") for p in paths if p.suffix == ".zip" or any(p.glob("*"))]
    collection = map(_tu, [*TU_NAMES, *REFUSED, *local])
    return {entry.name.lower(): entry for entry in (*collection, *ENTRIES)}


def _generated(key: str) -> str | None:
    """The generated set that a name such as `motifs-5000` gives a size."""
    stem, _, digits = key.rpartition("-")
    sized = any(entry.name == stem and entry.size for entry in ENTRIES)
    return stem if sized and digits.isdecimal() else None
