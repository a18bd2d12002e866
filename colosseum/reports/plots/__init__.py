"""The figures of a report, each saved as PDF and PNG with its data as CSV."""
