"""From a request (restriction, anchors, formulas) to a screened problem with a parameter map."""
