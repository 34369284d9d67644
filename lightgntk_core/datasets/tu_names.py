"""The TU collection's classification sets, spelt as their download addresses spell them."""

_SCREENS = "MCF-7 MOLT-4 NCI-H23 OVCAR-8 P388 PC-3 SF-295 SN12C SW-620 UACC257 Yeast"
_ASSAYS = "AhR AR AR-LBD ARE aromatase ATAD5 ER ER-LBD HSE MMP p53 PPAR-gamma"
_CONTACTS = "dblp facebook highschool infectious mit tumblr"
_OTHERS = """
AIDS BZR BZR_MD COX2 COX2_MD DHFR DHFR_MD ER_MD FRANKENSTEIN Mutagenicity MUTAG NCI1 NCI109
PTC_FM PTC_FR PTC_MM PTC_MR DD ENZYMES KKI OHSU Peking_1 PROTEINS PROTEINS_full COIL-DEL COIL-RAG
Cuneiform FIRSTMM_DB Letter-high Letter-low Letter-med MSRC_9 MSRC_21 MSRC_21C COLLAB
DBLP_v1 deezer_ego_nets github_stargazers IMDB-BINARY IMDB-MULTI REDDIT-BINARY REDDIT-MULTI-5K
REDDIT-MULTI-12K reddit_threads twitch_egos TWITTER-Real-Graph-Partial SYNTHETIC SYNTHETICnew
Synthie
"""

TU_NAMES = (
    *_OTHERS.split(),
    *(screen + hydrogens for screen in _SCREENS.split() for hydrogens in ("", "H")),
    *(
        f"Tox21_{a}_{part}"
        for a in _ASSAYS.split()
        for part in ("training", "testing", "evaluation")
    ),
)

LEAKING = ("COLORS-3", "TRIANGLES")
LEAK = (
    "the first column of its node attributes gives away the answer. "
    "Import a copy without that column, under other file names"
)
_TEMPORAL = "its node labels change over time, which LightGNTK cannot read. Choose another dataset"

REFUSED = {
    **dict.fromkeys(LEAKING, LEAK),
    "Fingerprint": "its files disagree on which graphs it holds. Choose another dataset",
    **{f"{source}_ct{task}": _TEMPORAL for source in _CONTACTS.split() for task in (1, 2)},
}
"""The sets that would be read wrongly, each with the cause and the remedy."""
