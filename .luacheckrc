-- tests/lua checks each script after linking, when all of its names are defined.
std = "lua51"
max_line_length = 120
read_globals = { "ARGV", "KEYS", "bit", "redis", "struct" }
-- A source file uses names from its includes and from generated code (113), and a library defines names
-- for other files (211).
files["shared/lua"] = { ignore = { "113", "211" } }
