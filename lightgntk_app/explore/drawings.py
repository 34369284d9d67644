"""Samples as small SVG pictures. Their mid-tone colours read on light and dark pages alike."""

from base64 import b64encode

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path

from lightgntk_app.shared import palette
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.molecule_drawing import HEIGHT, INK, WIDTH
from lightgntk_core.inspection.sketch import Sketch

MARGIN = 14
SPRING_ABOVE = 200


def layout(graph: nx.Graph) -> np.ndarray:
    """Places [nodes, 2], longest side across. Separate components are set a little apart."""
    if len(graph) > SPRING_ABOVE:
        places = nx.spring_layout(graph, seed=0, weight=None)
    elif not graph.number_of_edges():
        places = nx.circular_layout(graph)
    else:
        hops = shortest_path(nx.to_numpy_array(graph), unweighted=True)
        hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() / 2 + 1
        places = nx.kamada_kawai_layout(
            graph, {u: dict(enumerate(row)) for u, row in enumerate(hops)}
        )
    points = np.array([places[node] for node in graph])
    return points @ np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]


def network(sketch: Sketch, grouping: Grouping) -> str:
    """Anchors are ringed, and a pair is joined by dashes. Nodes are coloured by label or kind."""
    points = np.array(sketch.places) if sketch.places else layout(sketch.graph)
    points -= (points.max(0) + points.min(0)) / 2
    room = np.array([WIDTH, HEIGHT]) / 2
    points = room + points * ((room - MARGIN) / abs(points).max(0).clip(min=0.3)).min()
    radius, parts = float(np.clip(30 / len(points) ** 0.5, 2.5, 8)), []
    strongest = max((weight for *_, weight in sketch.graph.edges(data="weight")), default=1)

    def join(u: int, v: int, look: str) -> None:
        ends = 'x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"'.format(*points[u], *points[v])
        parts.append(f"<line {ends} {look}/>")

    for u, v, weight in sketch.graph.edges(data="weight"):
        join(u, v, f'stroke="{INK}" opacity="{0.8 * weight / strongest:.2f}"')
    if len(sketch.anchors) == 2:
        u, v = sketch.anchors
        join(u, v, f'stroke="{palette.MARK}" stroke-width="3" stroke-dasharray="7 5"')
    for node in sorted(sketch.graph, key=sketch.anchors.__contains__):
        group, place = sketch.groups[node], 'cx="{:.1f}" cy="{:.1f}"'.format(*points[node])
        by_kind = group >= 0 and not sketch.by_label
        colour = (
            palette.class_colour(10 - group) if by_kind else palette.group_colour(grouping, group)
        )
        if node in sketch.anchors:
            stroke = f'fill="none" stroke="{palette.MARK}" stroke-width="2.5"'
            parts.append(f'<circle {place} r="{radius + 5:.1f}" {stroke}/>')
        parts.append(f'<circle {place} r="{radius:.1f}" fill="{colour}"/>')
    box = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {box}>{"".join(parts)}</svg>'


def address(svg: str) -> str:
    """The picture as a URL that holds all of it."""
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def legend(sketch: Sketch) -> str:
    """What `network`'s marks mean."""
    if len(sketch.anchors) == 2:
        return "Dashes join the pair to predict. Grey lines are edges to some of its neighbours."
    if sketch.by_label:
        return "The ringed node is the sample. Colours are labels, and grey is unknown."
    return "A node's colour is its kind, which is its largest feature."
