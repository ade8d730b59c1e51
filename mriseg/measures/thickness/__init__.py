"""Cortical thickness. In order: `ribbon`, `unmixing`, `white_surface`, `projection` and `means`."""

DEFINITIONS = {
    "thickness_mm": "Mean thickness of the cerebral cortex; of all grey matter, without the shipped atlas.",
    "thickness_left_mm": "Mean thickness of the left cerebral cortex.",
    "thickness_right_mm": "Mean thickness of the right cerebral cortex.",
}
