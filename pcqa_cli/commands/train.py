from pcqa_cli.hydra_command import hydra_command

train = hydra_command("train", "Train a network and test it, as train.py does.")
