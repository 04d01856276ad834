"""The names under which a calibration records its method."""

CORRECTED = "jmle_corrected"
# A frame or Series of difficulties carries one of these in `attrs["method"]`.
METHODS = "jmle", CORRECTED, "cmle", "mmle", "pmle"
