"""Make one binary label rare, by leaving most of its positive clips unrated.

python experiments/thin_label.py MANIFEST COLUMN POSITIVE_FRACTION OUTPUT_PATH
"""

import sys
from pathlib import Path

import pandas as pd

manifest, column, fraction_text, output_path = sys.argv[1:]
positive_fraction = float(fraction_text)
table = pd.read_csv(manifest, dtype=str, keep_default_na=False)
positive_rows = table.index[table[column] == "1"].to_series()
negative_count = (table[column] == "0").sum()
positive_count = round(negative_count * positive_fraction / (1 - positive_fraction))
retained_rows = positive_rows.sample(positive_count, random_state=0).index
table.loc[positive_rows.drop(retained_rows), column] = ""
Path(output_path).parent.mkdir(parents=True, exist_ok=True)
table.to_csv(output_path, index=False)
