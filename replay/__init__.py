"""All that works from events alone: the vocabulary, the fold, rendering, cassettes and why."""
