"""The controls, panels and actions that several pages share."""
