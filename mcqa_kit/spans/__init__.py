"""Questions that are answered from a passage: their words, targets and dialogs."""

#: The earlier turns that a question is shown with: by default, and at most.
DEFAULT_HISTORY, MAX_HISTORY = 2, 16
