"""What each symbol in a formula means. Every formula is followed by those that it uses."""

_MEANINGS = {
    "A": "the adjacency matrix",
    "I": "the identity",
    "D": "the degrees in A + I",
    "L": "the normalised adjacency (not the Laplacian, though the paper calls it so)",
    "L̃": "L rebuilt from the kept eigenpairs",
    "λᵢ": "an eigenvalue of L",
    "uᵢ": "its eigenvector",
    "X": "the node features",
    "p": "the share of eigenpairs kept",
    "𝔼": "the mean over draws",
    "Θ": "the kernel, or how alike two samples are",
    "Θ̃": "the same with a sampled spectrum",
    "h": "a sample's embedding, and h′ the other's",
    "q": "its prediction",
    "y": "its label",
    "C": "the length of a sample's gradient",
    "Δ": "its expected error √(1 − p) ‖LX‖",
    "L∇": "how fast the gradient changes with its input",
    "sᵢ": "the score of training sample i",
    "j": "a validation sample",
    "g": "the mean gradient of the loss at a fresh head",
    "ρ": "its spread",
    "S": "the set",
    "T": "the training samples",
    "V": "the validation samples",
    "μ": "the mean embedding in a Gaussian kernel's feature space",
    "K": "the kernel between two groups of samples",
    "Y": "their labels",
    "Ŷ": "the predicted labels",
    "α": "the weights of the fit",
    "λ": "the ridge strength",
}


def where(*symbols: str) -> str:
    return "; ".join(f"**{symbol}**: {_MEANINGS[symbol]}" for symbol in symbols) + "."
