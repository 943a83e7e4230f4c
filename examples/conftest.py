"""Each example is a project of its own, to be run from inside its folder."""

collect_ignore_glob = ["*"]
