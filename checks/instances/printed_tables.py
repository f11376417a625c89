"""The four tables of the two texts, with every digit that they print.

Lengths and ratios are relative to the mixture's, whose column of ones is left out.
"""

from collections.abc import Mapping

Printed = Mapping[str, Mapping[str, str]]  # by row, then by column

PAPER_RUNS = 500
THESIS_RUNS = 300


def _read(text: str) -> Printed:
    """A heading of column names, then rows that begin with their names. A dash is an empty cell."""
    columns, *rows = (line.split() for line in text.strip().splitlines())
    return {
        name: {column: cell for column, cell in zip(columns, cells, strict=True) if cell != "-"}
        for name, *cells in rows
    }


TABLE_1_COVERAGE = _read("""
        F      B1     B2
    E1  0.952  0.950  0.948
    E2  0.932  0.930  0.952
    E3  0.962  0.960  0.948
    E4  0.936  0.932  0.946
    E5  0.944  0.944  0.946
""")
TABLE_1_LENGTHS = _read("""
        F      B1
    E1  0.999  0.999
    E2  1.913  1.900
    E3  1.393  1.384
    E4  1.126  1.119
    E5  1.145  1.137
""")

TABLE_2_ERRORS = _read("""
        F      B1     B2
    E1  0.027  0.027  0.028
    E2  0.269  0.263  0.088
    E3  0.068  0.068  0.049
    E4  0.127  0.124  0.108
    E5  0.190  0.188  0.168
""")
TABLE_2_RATIOS = _read("""
        F      B1
    E1  0.983  0.983
    E2  3.056  2.987
    E3  1.404  1.394
    E4  1.176  1.156
    E5  1.128  1.116
""")

TABLE_4_1_ERRORS = _read("""
        F1      F2      B1      B2      B3
    E1  244.16  244.62  238.77  243.48  235.27
    E2  0.27    0.27    0.27    0.26    0.09
    E3  0.06    0.05    0.06    0.05    0.05
    E4  0.04    0.03    0.04    0.03    0.03
    E5  0.04    0.03    0.04    0.03    0.03
    E6  0.04    0.03    0.04    0.03    0.03
    E7  0.08    0.07    0.08    0.07    0.05
    E8  0.14    0.13    0.14    0.12    0.11
    E9  0.20    0.19    0.20    0.19    0.17
""")
TABLE_4_1_RATIOS = _read("""
        F1    F2    B1    B2
    E1  1.04  1.04  1.01  1.03
    E2  3.07  3.06  3.03  2.99
    E3  1.35  1.12  1.34  1.11
    E4  1.35  1.00  1.35  1.00
    E5  1.50  0.98  1.50  0.98
    E6  1.50  0.98  1.50  0.98
    E7  1.62  1.40  1.62  1.39
    E8  1.28  1.18  1.27  1.16
    E9  1.17  1.13  1.17  1.12
""")

TABLE_4_2_MEANS = _read("""
         M1      M2      M3      M4      M5
    β0   16.031  16.184  16.651  16.208  16.621
    β1   1.267   1.181   0.700   1.136   0.748
    β2   0.812   0.795   0.756   0.803   0.761
    β3   -0.326  -0.314  -0.278  -0.319  -0.272
    σ    2.253   1.395   1.163   1.376   1.162
    σb1  -       1.795   1.820   1.147   1.067
    σb2  -       -       -       0.335   0.332
""")
TABLE_4_2_SDS = _read("""
         M1      M2      M3      M4      M5
    β0   1.412   0.986   1.021   0.904   0.958
    β1   2.156   1.544   1.504   1.416   1.386
    β2   0.126   0.078   0.082   0.117   0.115
    β3   0.192   0.122   0.118   0.175   0.170
    σ    0.156   0.111   0.203   0.115   0.203
    σb1  -       0.294   0.292   0.483   0.406
    σb2  -       -       -       0.049   0.048
""")
