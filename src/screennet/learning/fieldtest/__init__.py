"""Trying ScreenNet on a team's own screens, printers and phones."""
