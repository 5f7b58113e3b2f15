"""Pages, plots and animations that show results to people."""
