"""What people read: terminal output, plots and the HTML report."""
