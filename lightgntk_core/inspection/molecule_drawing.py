"""A molecule as a small SVG picture, in colours that read on light and dark pages alike."""

WIDTH, HEIGHT = 260, 180
INK = "#808a9b"
ELEMENTS = {7: "#3388dd", 8: "#e0552b", 9: "#009e73", 15: "#cc79a7", 16: "#b8930a", 17: "#009e73"}


def molecule(smiles: str) -> str | None:
    """None if RDKit rejects it, as it does a few of OGB's."""
    from rdkit.Chem.Draw import rdMolDraw2D

    from lightgntk_core.datasets.atoms import molecule as parse

    if (parsed := parse(smiles)) is None:
        return None
    drawer = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT)
    options = drawer.drawOptions()
    options.clearBackground, options.bondLineWidth, options.minFontSize = False, 2.6, 11
    options.setAtomPalette(
        {
            element: tuple(part / 255 for part in bytes.fromhex(colour[1:]))
            for element, colour in ({-1: INK} | ELEMENTS).items()
        }
    )
    rdMolDraw2D.PrepareAndDrawMolecule(drawer, parsed)
    drawer.FinishDrawing()
    return drawer.GetDrawingText()
