"""Data that ship with the package."""

from importlib.resources import files

import pandas as pd


def orthodont() -> pd.DataFrame:
    """The orthodontic growth data of Potthoff and Roy (1964), as `Orthodont` in R's nlme.

    `distance` is from the pituitary to the pterygomaxillary fissure, in mm, measured at `age`
    8, 10, 12 and 14 in 27 children (`Subject`). `Sex` is "Male" or "Female". As in R, "Male"
    is the first level, and so the baseline of a formula.
    """
    with (files("symbvm") / "data" / "orthodont.csv").open(encoding="utf-8") as table:
        return pd.read_csv(table, dtype={"Sex": pd.CategoricalDtype(["Male", "Female"])})
