"""Meshes as clouds: their vertices, or points spread over their surface."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
import plyfile
import trimesh
from PIL import Image

from pcqa.cloud.ply import read_ply
from pcqa.cloud.ply_header import read_header
from pcqa.cloud.point_cloud import PointCloud
from pcqa.cloud.records import assemble, damaged, library_errors
from pcqa.errors import InputError

UNPAINTED = 128  # the grey of a part without colour, in a mesh whose other parts have some


@dataclass(frozen=True)
class _Part:
    """A piece of the mesh with one material."""

    vertices: np.ndarray  # [V, 3]
    faces: np.ndarray  # [F, 3]
    paint: np.ndarray | None  # per vertex: RGB [V, 3], or uv [V, 2] if there is a texture
    texture: Any = None

    def checked(self, path: Path) -> Self:
        if ((self.faces < 0) | (self.faces >= len(self.vertices))).any():
            raise damaged(path, "a face names a vertex that does not exist")
        return self

    def colors(self, paint: np.ndarray | None) -> np.ndarray | None:
        if paint is not None and self.texture is not None:
            paint = trimesh.visual.color.uv_to_interpolated_color(paint, self.texture)
        return None if paint is None else np.rint(paint[:, :3]).astype(np.uint8)


def read_vertices(path: Path) -> PointCloud:
    """One point for each position, which seams and materials would otherwise repeat."""
    parts = _load(path)
    points = np.vstack([part.vertices for part in parts])
    colors = _join([part.colors(part.paint) for part in parts], [len(p.vertices) for p in parts])
    cloud = assemble(points, colors, None, path)
    if not any(len(part.faces) for part in parts):
        return cloud
    return cloud.select(np.sort(np.unique(points, axis=0, return_index=True)[1]))


def sample_mesh(path: Path, count: int, seed: int) -> PointCloud:
    """`count` points, uniform by area, with interpolated colours and their faces' normals."""
    parts = _load(path)
    triangles = [part.vertices[part.faces] for part in parts]  # [F, corner, 3] each
    crosses = [np.cross(t[:, 1] - t[:, 0], t[:, 2] - t[:, 0]) for t in triangles]
    areas = [np.linalg.norm(cross, axis=1) for cross in crosses]
    totals = np.array([area.sum() for area in areas])
    if not 0 < totals.sum() < np.inf:
        raise InputError(f"{path}: has no faces with a finite area, so there is nothing to sample.")

    rng = np.random.default_rng(seed)
    points, colors, normals = [], [], []
    for i, share in enumerate(rng.multinomial(count, totals / totals.sum())):
        if share:
            part = parts[i]
            faces = np.repeat(
                np.arange(len(areas[i])), rng.multinomial(share, areas[i] / totals[i])
            )
            weights = rng.dirichlet((1, 1, 1), share)  # uniform over a triangle
            points.append(np.einsum("nc,ncd->nd", weights, triangles[i][faces]))
            normals.append(crosses[i][faces] / areas[i][faces, None])
            paint = part.paint
            if paint is not None:
                paint = np.einsum("nc,ncd->nd", weights, paint[part.faces[faces]])
            colors.append(part.colors(paint))
    joined = _join(colors, [len(piece) for piece in points])
    return assemble(np.vstack(points), joined, np.vstack(normals), path)


class _Companions(trimesh.resolvers.FilePathResolver):
    """Notes missing or damaged materials and textures, which trimesh would paint over."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        try:
            data = super().get(name)
            if Path(name).suffix.lower() in Image.registered_extensions():
                Image.open(BytesIO(data)).load()
            return data
        except (OSError, ValueError):
            self.missing.append(name)
            raise


def _load(path: Path) -> list[_Part]:
    if path.suffix.lower() == ".ply":
        cloud = read_ply(path)  # checks the file, and knows more forms of it than trimesh
        if not read_header(path).has_texture:
            return [_Part(cloud.points, _ply_triangles(path), cloud.colors).checked(path)]
    companions = _Companions(path)
    with library_errors(path, "a valid mesh"):
        scene = trimesh.load_scene(path, resolver=companions, process=False)
        parts = [_part(geometry).checked(path) for geometry in scene.dump()]
    if companions.missing:
        raise InputError(f"{path}: needs {companions.missing[0]}. Put an intact copy beside it.")
    if not parts:
        raise InputError(f"{path}: holds no points.")
    return parts


def _ply_triangles(path: Path) -> np.ndarray:
    """The faces [F, 3], with each polygon cut into a fan."""
    with library_errors(path, "a valid mesh"):
        elements = plyfile.PlyData.read(path, mmap=False).elements
        faces: Any = next((element for element in elements if element.name == "face"), ())
        names = [name for name in ("vertex_indices", "vertex_index") if name in faces]
        polygons = faces[names[0]] if names else ()
        fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
        return np.array(fans, np.intp).reshape(-1, 3)


def _part(geometry: Any) -> _Part:
    vertices, visual = np.asarray(geometry.vertices), geometry.visual
    faces = np.asarray(getattr(geometry, "faces", ()), np.intp).reshape(-1, 3)
    if visual.kind == "texture":
        material = visual.material
        image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        # trimesh gives a mesh that has uv but no material a tiny grey image of its own.
        placeholder = image is not None and image.size == (2, 2) and image.format is None
        if image is not None and visual.uv is not None and not placeholder:
            return _Part(vertices, faces, np.asarray(visual.uv), image.convert("RGBA"))
        flat = None if placeholder else np.tile(material.main_color, (len(vertices), 1))
        return _Part(vertices, faces, flat)
    if visual.kind == "face":  # each face gets corners of its own
        corners = np.arange(faces.size).reshape(-1, 3)
        return _Part(vertices[faces.ravel()], corners, np.repeat(visual.face_colors, 3, axis=0))
    painted = visual.kind == "vertex" and len(visual.vertex_colors)
    return _Part(vertices, faces, np.asarray(visual.vertex_colors) if painted else None)


def _join(colors: list[np.ndarray | None], sizes: list[int]) -> np.ndarray | None:
    if all(piece is None for piece in colors):
        return None
    grey = [np.full((size, 3), UNPAINTED, np.uint8) for size in sizes]
    return np.vstack([g if c is None else c for c, g in zip(colors, grey, strict=True)])
