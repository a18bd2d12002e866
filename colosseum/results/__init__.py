"""From stored findings to verdicts, summaries and tables: a study's folder, and its readers."""
