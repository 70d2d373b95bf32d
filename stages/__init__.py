"""The stages of the pipeline, one a file, as functions of tensors."""
