"""The Rasch model as frames and formulas for statsmodels' GLM."""
