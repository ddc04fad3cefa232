"""Questions that are answered from a passage: their words, targets and dialogs."""
