"""The efficient information of a regression model that is typed as formulas."""
