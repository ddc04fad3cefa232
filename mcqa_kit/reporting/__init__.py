"""Pages, plots and LaTeX, which are drawn from results."""
