"""From stored findings to verdicts, summaries and tables: the folder of a study, and its readers."""
