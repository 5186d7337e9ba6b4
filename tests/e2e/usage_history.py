"""Reads the usage history as docs/usage.md describes it."""

OF = "slicegate.dev/namespace"


def stored_rows(api, kind="tpuclusterusages"):
    """The namespace's, each as its words."""
    return [row.split() for one in api.list(kind, {OF: api.namespace}) for row in one["rows"]]


def stored_chip_ms(api, name, kind="tpuclusterusages"):
    return sum(int(words[8]) for words in stored_rows(api, kind) if words[0] == name)


def accounted_chip_ms(found):
    return sum(
        round(use["chipSeconds"] * 1000) for use in found["status"]["accounting"]["byFlavor"]
    )
