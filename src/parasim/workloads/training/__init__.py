"""Training steps, generated from a model's layers. docs/training.md describes them."""
