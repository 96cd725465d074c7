"""The converters of psi-convert(1). Each has `records(path)`, which yields a file's records."""
