"""The Rasch model as frames and formulas for statsmodels' GLM, and their reconciliation."""
