"""Compare today's answers with an earlier release's."""


def like(old, new):
    """Today's answer without the fields that the release did not have."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: like(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(like, old, new))
    return new
