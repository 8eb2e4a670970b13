"""The built-in components, each found through an entry point."""
