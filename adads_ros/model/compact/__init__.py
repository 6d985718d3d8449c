"""The small model that ships trained: our adaptation of AdaDS, not the paper's network."""
