"""Synthetic downloads in the formats of ADNI, AIBL and MACC."""
