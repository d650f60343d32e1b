"""Train a network and test it: `python train.py dataset=sjtu fold=3`. See docs/training.md."""

from pcqa_cli.jobs.launch import train

if __name__ == "__main__":
    train()
