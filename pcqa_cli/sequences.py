"""The command-line side of sequences: their options, and how scores over time are reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from pcqa_cli.output import Output

if TYPE_CHECKING:
    from pcqa.sequences.timeline import Timeline


@Parameter(name="*", group="Sequences")
@dataclass(frozen=True)
class FrameOptions:
    """For any command that works frame by frame."""

    frames: str | None = None
    """The frame numbers to use, as FIRST-LAST or FIRST-LAST:STEP."""
    per_frame: bool = False
    """Print a row for each frame. JSON always has them."""
    plot: Path | None = None
    """Draw the scores over time into this new PNG, PDF or SVG file."""

    def __post_init__(self) -> None:
        if self.plot is None:
            return
        from pcqa.plots import require_plot_path

        require_plot_path(self.plot)

    @property
    def selection(self) -> range | None:
        from pcqa.sequences.frames import parse_frames

        return None if self.frames is None else parse_frames(self.frames)

    def report(
        self,
        timelines: Sequence["Timeline"],
        document: Any,
        output_format: Output,
        note: str | None = None,
        summary: Sequence[dict[str, Any]] | None = None,
    ) -> None:
        """Print each frame's row or the `summary`, by default the pooled scores. Draw the plot."""
        if self.per_frame:
            rows = [
                {"sequence": timeline.name, "frame": number, **scores}
                for timeline in timelines
                for number, scores in timeline.frames.items()
            ]
        else:
            rows = list(summary or (row for each in timelines for row in _pooled_rows(each)))
        output_format.show(document, rows, note)
        if self.plot:
            from pcqa.sequences.timeline import plot_timelines

            plot_timelines(self.plot, timelines)


@Parameter(name="*", group="Sequences")
@dataclass(frozen=True)
class SequenceOptions(FrameOptions):
    """For `pcqa compare`."""

    frame_offset: Annotated[int, Parameter(allow_leading_hyphen=True)] = 0
    """Add this to the distorted frames' numbers before matching them."""
    reference_saliency: Path | None = None
    """A folder with a saliency map for each reference frame. Adds the weighted scores."""
    distorted_saliency: tuple[Path, ...] = ()
    """Such a folder for each distorted sequence. By default they borrow the reference's maps."""


def run_sequence_comparison(
    reference: Path,
    distorted: Sequence[Path],
    metrics: Sequence[str] | None,
    sequence: SequenceOptions,
    output_format: Output,
    **settings: Any,
) -> None:
    """`pcqa compare --sequence`. `settings` are `peak`, `normals` and the metrics' `options`."""
    from pcqa.sequences.compare import compare_sequences
    from pcqa.sequences.frames import describe

    results = compare_sequences(
        reference,
        distorted,
        metrics,
        reference_saliency=sequence.reference_saliency,
        distorted_saliency=sequence.distorted_saliency,
        frames=sequence.selection,
        frame_offset=sequence.frame_offset,
        **settings,
    )
    notes = [f"Peak: {results[0].peak:.10g}, for every frame."]
    if estimated := sorted({name for result in results for name in result.estimated_normals}):
        notes.append(f"Normals were estimated for {', '.join(estimated)}.")
    notes += [
        f"{result.timeline.name}: no saliency in frames {describe(result.frames_without_saliency)},"
        " which the pooled _spo scores leave out."
        for result in results
        if result.frames_without_saliency
    ]
    timelines = [result.timeline for result in results]
    document = [result.to_dict() for result in results]
    sequence.report(timelines, document, output_format, "\n".join(notes))


def _pooled_rows(timeline: "Timeline") -> list[dict[str, Any]]:
    name, frames = timeline.name, len(timeline.frames)
    mean, variation = timeline.pooled("mean"), timeline.pooled("variation")
    return [
        {"sequence": name, "frames": frames, "score": key}
        | {"mean": mean[key], "variation": variation[key]}
        for key in mean
    ]
