"""What a language model is told on a turn (`render`), and how it must answer (`form`)."""
