"""The figures of the model card and the validation page. Each module says how to run it."""
