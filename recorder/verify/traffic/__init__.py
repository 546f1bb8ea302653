"""`verify -- SERVER`: the client's side of a cassette, played against one server."""
