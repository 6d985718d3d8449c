"""Messages in, all outputs out: the one path that the node, bag replay and the commands share."""
