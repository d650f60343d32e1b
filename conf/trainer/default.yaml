# Arguments of Lightning's Trainer. Add any other as +trainer.name=value.
accelerator: auto
devices: 1  # more than one trains with DDP, each on batches of batch_size
num_nodes: 1
precision: auto  # bf16-mixed where the hardware has it, else 32-true
max_epochs: 100
enable_progress_bar: true
