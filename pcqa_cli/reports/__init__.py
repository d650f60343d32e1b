"""Tables and plots of the runs in a folder. Nothing here needs torch or Hydra."""

from collections.abc import Sequence
from pathlib import Path

from pcqa_cli import runs
from pcqa_cli.reports.ablations import ablation_table
from pcqa_cli.reports.associations import association_group_table, association_table
from pcqa_cli.reports.breakdowns import cross_dataset_table, distortion_table, subset_table
from pcqa_cli.reports.published import published_table
from pcqa_cli.reports.summary import fold_table, summary_table
from pcqa_cli.reports.table import print_tables
from pcqa_cli.reports.variants import read_variants
from pcqa_cli.reports.weightings import weighting_table

TABLES = {
    "folds": fold_table,
    "summary": summary_table,
    "distortions": distortion_table,
    "cross_dataset": cross_dataset_table,
    "ablations": ablation_table,
    "subsets": subset_table,
    "weightings": weighting_table,
    "associations": association_table,
    "association_groups": association_group_table,
    "published": published_table,
}


def print_report(folders: Sequence[Path]) -> None:
    """Print the folds of these run folders, and their summary."""
    variants = read_variants([folder for folder in folders if (folder / runs.JOB).exists()])
    print_tables([fold_table(variants), summary_table(variants)])
