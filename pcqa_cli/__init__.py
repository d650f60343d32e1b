"""The `pcqa` command, the train and evaluate jobs, and reports."""
