"""`analyze`: the comparison of span datasets, after Yatskar (NAACL 2019)."""
