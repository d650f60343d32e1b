"""Dataset catalogues, folds, the cache of prepared clouds and the Lightning datamodule."""
