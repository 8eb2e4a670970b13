"""The Alzheimer's Disease Neuroimaging Initiative."""
