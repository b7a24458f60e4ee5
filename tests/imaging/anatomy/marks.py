"""The landmarks of `eye(400)`, in its pixels."""

FOVEA, DISC, SPAN = (199, 178), (64, 163), 136
