"""What every layer uses: limits, linear maps, labelled estimates, summaries and threads."""
