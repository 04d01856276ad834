"""Whether the model fits: free functions of data and results."""
