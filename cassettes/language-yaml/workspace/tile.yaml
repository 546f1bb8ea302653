# yaml-language-server: $schema=tile.schema.json
side: &length 2
size:
  width: *length
