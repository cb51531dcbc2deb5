"""The lowerings, one family a file. Any that is defined here can be named in a target file."""
