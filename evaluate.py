"""Test a checkpoint or a metric: `python evaluate.py metric=pcqm dataset=sjtu fold=all`."""

from pcqa_cli.jobs.launch import evaluate

if __name__ == "__main__":
    evaluate()
