"""Making an Excel workbook show the values that it was saved with."""
