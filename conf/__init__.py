"""The Hydra configuration, installed as `pcqa_cli.conf`."""
