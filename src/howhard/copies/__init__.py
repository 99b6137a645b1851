"""Know near-copies: fingerprints, their neighbours, and the groups that they make."""
