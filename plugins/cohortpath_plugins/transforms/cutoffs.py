"""Default cut-offs for amyloid and tau status. None is universal: each depends on its assay."""

CUTOFFS: dict[str, float] = {
    # Centiloids: florbetapir's SUVR of 1.11 (Royse 2021, doi:10.1186/s13195-021-00836-1).
    "amyloid": 20.0,
    # CSF on the Roche Elecsys assays, in pg/mL. Low Abeta42 is abnormal, and high tau.
    "abeta": 980.0,
    "ptau": 27.0,
    "tau": 300.0,
}
